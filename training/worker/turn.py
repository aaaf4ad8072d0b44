"""Lets `kgrec train` take turns with the workers and with other commands."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from kgrec.schema.recipes.request import TrainingRequest
from kgrec.store import jobs, locks
from kgrec.store.database import Database


@contextmanager
def training_turn(
    database: Database, request: TrainingRequest, report: Callable[[str, float], None]
) -> Iterator[None]:
    """Wait until nobody else trains. Until the end, no worker starts a training."""
    say_so = partial(report, "Waiting for another training", 0)
    with locks.hold(database, "train", say_so):
        if not (request.only or request.warm_start):  # which build on what is being trained
            with database.connect() as connection:
                jobs.cancel_automatic_training(connection, "Someone ran `kgrec train` instead.")
        while any(job.kind == "train" and jobs.is_held(database, job) for job in jobs.unfinished(database)):
            say_so()
            time.sleep(locks.RETRY_SECONDS)
        yield
