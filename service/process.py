"""What uvicorn calls in each API process."""

import gc
import multiprocessing
import os
import signal
import threading
from multiprocessing.process import BaseProcess

from starlette.types import ASGIApp

from kgrec.startup import heavy_imports

OBJECTS_BETWEEN_COLLECTIONS = 100_000  # so that a batch of events is gone before the collector walks it


def app(keyless: bool = False) -> ASGIApp:
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_stop_after, args=(parent,), daemon=True).start()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    with heavy_imports():
        from kgrec.kernels import cores

        from .app import from_environment
    cores.limit(max(cores.AVAILABLE // int(os.environ.get("WEB_CONCURRENCY", "1")), 1))
    return from_environment(keyless)


def keyless_app() -> ASGIApp:
    return app(keyless=True)


def _stop_after(parent: BaseProcess) -> None:
    """Or a killed server's processes would hold its port against the next one."""
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
