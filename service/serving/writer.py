"""The API's writes take turns. Concurrent events share one commit, and so one wait for the disk."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Concatenate

from kgrec.errors import Unavailable
from kgrec.schema import limits
from kgrec.schema.records import Event
from kgrec.service import metrics
from kgrec.store import events
from kgrec.store.database import LOCK_WAIT_SECONDS, Database

from .batcher import Batcher
from .deadline import Deadline

WRITE_SECONDS = LOCK_WAIT_SECONDS + 5
GATHER_SECONDS = 0.04  # a commit costs as much as several requests, so fewer and fuller ones are faster
# While the database is locked, waiting writes must leave memory, and places in the gateway, for reads.
MOST_WAITING_EVENTS = 200_000  # at about 1 KB each
MOST_WAITING_REQUESTS = limits.REQUESTS_IN_FLIGHT // 2


class Writer:
    def __init__(self, database: Database) -> None:
        # The database takes one writer at a time anyway, and SQLite's own queue is a sleep and a retry.
        self._database, self._turn, self._deadline = database, asyncio.Lock(), Deadline()
        self._commits: Batcher[Sequence[Event], int] = Batcher(self._commit, GATHER_SECONDS)
        self._waiting_events = self._waiting_requests = 0

    async def store(self, batch: Sequence[Event]) -> int:
        """Store events, and return how many were new once they are durable."""
        with self._admitted(len(batch)):
            return await self._commits.submit(batch)

    async def run[**P, R](
        self, write: Callable[Concatenate[Database, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """Run any other function of the store that writes, in its turn."""
        with self._admitted(0):
            return await self._in_turn(lambda: write(self._database, *args, **kwargs))

    @contextmanager
    def _admitted(self, event_count: int) -> Iterator[None]:
        if self._waiting_requests >= MOST_WAITING_REQUESTS or self._waiting_events >= MOST_WAITING_EVENTS:
            raise Unavailable("Too many writes are waiting for the database.")
        self._waiting_requests += 1
        self._waiting_events += event_count
        try:
            yield
        finally:
            self._waiting_requests -= 1
            self._waiting_events -= event_count

    async def _commit(self, batches: list[Sequence[Event]]) -> list[int]:
        stored = await self._in_turn(lambda: events.add(self._database, batches))
        metrics.EVENTS.inc(sum(stored))
        return stored

    async def _in_turn[R](self, write: Callable[[], R]) -> R:
        until = time.monotonic() + WRITE_SECONDS
        try:
            async with asyncio.timeout(LOCK_WAIT_SECONDS):
                await self._turn.acquire()
        except TimeoutError:
            raise Unavailable("The database is unavailable: earlier writes are still waiting") from None
        try:
            return await self._deadline.within(until - time.monotonic(), lambda: asyncio.to_thread(write))
        finally:
            self._turn.release()
