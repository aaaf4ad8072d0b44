"""A running job's stage, time left and curves, as the API shows them."""

import time
from contextlib import suppress
from typing import Any

from kgrec.errors import Unavailable
from kgrec.store import jobs
from kgrec.store.database import Database
from kgrec.store.jobs import Job, Lease

SECONDS_BETWEEN = 0.5


class Progress:
    def __init__(self, database: Database, job: Job, lease: Lease) -> None:
        self._database, self._lease = database, lease
        # A resumed job goes on with the curves of the attempt before.
        self._shown: dict[str, Any] = {"stage": None, "curves": job.progress.get("curves", {})}
        self._stage_start = self._done_at_start = self._sent_at = 0.0

    def report(self, stage: str, done: float) -> None:
        """Raises `LeaseLost` once the job has been cancelled."""
        now = time.monotonic()
        if stage != self._shown["stage"]:
            self._stage_start, self._done_at_start, self._sent_at = now, done, 0.0
        elif now - self._sent_at < SECONDS_BETWEEN:
            return
        pace = (
            (now - self._stage_start) / (done - self._done_at_start) if done > self._done_at_start else None
        )
        self._shown |= {
            "stage": stage,
            "progress": round(done, 3),
            "seconds_left": pace and round(pace * (1 - done), 1),
        }
        self._sent_at = now
        with suppress(Unavailable):  # training can go on while the database is away
            jobs.report(self._database, self._lease, self._shown)

    def plot(self, curve: str, step: int, value: float) -> None:
        points = [point for point in self._shown["curves"].get(curve, []) if point[0] < step]
        self._shown["curves"][curve] = [*points, [step, round(value, 5)]]
