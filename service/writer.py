"""Stores events. Concurrent requests share one commit, and so one wait for the disk."""

import asyncio
from collections.abc import Sequence

from kgrec import limits
from kgrec.errors import Unavailable
from kgrec.records import Event
from kgrec.store import events
from kgrec.store.database import LOCK_WAIT_SECONDS, Database

from . import metrics
from .batcher import Batcher
from .deadline import Deadline

WRITE_SECONDS = LOCK_WAIT_SECONDS + 5
GATHER_SECONDS = 0.005  # a commit costs as much as several requests, so fewer and fuller ones are faster
# While the database is locked, waiting writes must leave memory, and places in the gateway, for reads.
MOST_WAITING_EVENTS = 200_000  # at about 1 KB each
MOST_WAITING_REQUESTS = limits.REQUESTS_IN_FLIGHT // 2


class Writer:
    def __init__(self, database: Database) -> None:
        self._database, self._deadline = database, Deadline()
        self._commits: Batcher[Sequence[Event], int] = Batcher(self._commit, GATHER_SECONDS)
        self._waiting_events = self._waiting_requests = 0

    async def store(self, batch: Sequence[Event]) -> int:
        """Returns, with the number of new events, once they are durable."""
        if self._waiting_requests >= MOST_WAITING_REQUESTS or self._waiting_events >= MOST_WAITING_EVENTS:
            raise Unavailable("Too many events are waiting to be stored.")
        self._waiting_requests += 1
        self._waiting_events += len(batch)
        try:
            return await self._commits.submit(batch)
        finally:
            self._waiting_requests -= 1
            self._waiting_events -= len(batch)

    async def _commit(self, batches: list[Sequence[Event]]) -> list[int]:
        stored = await self._deadline.within(
            WRITE_SECONDS, lambda: asyncio.to_thread(events.add, self._database, batches)
        )
        metrics.EVENTS.inc(sum(stored))
        return stored
