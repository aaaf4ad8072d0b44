import os
import signal
from typing import Annotated

import typer

from kgrec.errors import Unavailable
lazy from kgrec import logs
lazy from kgrec.settings import load_settings
lazy from kgrec.store.database import Database
lazy from kgrec.training.worker.heartbeat import is_beating
lazy from kgrec.training.worker.lifeline import when_input_closes
lazy from kgrec.training.worker.loop import Worker

LOW_PRIORITY = 10


def worker(
    check: Annotated[bool, typer.Option("--check", help="Only say whether one is running here.")] = False,
    beside_server: Annotated[bool, typer.Option("--beside-server", hidden=True)] = False,
) -> None:
    """Run queued jobs, and retrain when it is due.

    On SIGTERM it hands its job back, for another worker to resume.
    """
    settings = load_settings()
    if check:
        if not is_beating(settings):
            raise Unavailable("No worker on this host has been heard from in ten minutes.")
        return
    logs.configure()
    running = Worker(Database.open(settings), settings)
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: running.stopping.set())
    if beside_server:
        os.nice(LOW_PRIORITY)
        when_input_closes(running.stopping.set)
    running.run()
