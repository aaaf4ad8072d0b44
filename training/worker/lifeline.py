"""Ties a process's life to that of its parent."""

import os
import threading
from collections.abc import Callable


def when_input_closes(action: Callable[[], object]) -> None:
    """Call `action` once standard input closes, which it does however the parent dies."""

    def watch() -> None:
        while os.read(0, 1):
            pass
        action()

    threading.Thread(target=watch, daemon=True).start()
