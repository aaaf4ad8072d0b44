import os
import signal
from typing import Annotated

import typer

LOW_PRIORITY = 10


def worker(beside_server: Annotated[bool, typer.Option("--beside-server", hidden=True)] = False) -> None:
    """Run queued jobs, and retrain when it is due.

    On SIGTERM it hands its job back, for another worker to resume.
    """
    from .. import logs
    from ..settings import load_settings
    from ..store.database import Database
    from ..training.worker.lifeline import when_input_closes
    from ..training.worker.loop import Worker

    logs.configure()
    settings = load_settings()
    running = Worker(Database.open(settings), settings)
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: running.stopping.set())
    if beside_server:
        os.nice(LOW_PRIORITY)
        when_input_closes(running.stopping.set)
    running.run()
