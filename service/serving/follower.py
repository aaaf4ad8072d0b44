"""Keeps a process's view current: follows the change log, and swaps in each new model version."""

import asyncio
import gc
import logging
import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from kgrec.data.history import Profile
from kgrec.errors import Unavailable
from kgrec.live.state import Live
from kgrec.ranking.recommender import Recommender
from kgrec.settings import Settings
from kgrec.store import changes
from kgrec.store.database import Database
from kgrec.store.histories import StoredUser, load_users
from kgrec.store.watch import open_watch

from .batcher import Batcher
from .deadline import Deadline
from .swapper import Swapper

READ_SECONDS = 2.0  # after which a reply is marked stale rather than held up
OUTAGE_SECONDS = 0.05  # the same, until the database answers again
SHORT_LOAD_EVENTS, LONG_LOAD_SECONDS = 10_000, 20.0
GATHER_SECONDS = 0.001  # requests that share a read go on to share a search
IDLE_SECONDS = 1.0
RELEASE_SECONDS = 5.0  # by when requests are done with a version

log = logging.getLogger(__name__)


class View(NamedTuple):
    live: Live
    stale: bool

    @property
    def recommender(self) -> Recommender:
        return self.live.recommender


class Follower:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._watch = database, open_watch(database)
        # One each for the log, the two queues of users and a swap, which nothing else can use up.
        self._threads = ThreadPoolExecutor(4, "follower")
        self._reads: Batcher[None, View] = Batcher(self._read, GATHER_SECONDS)
        self._reading, self._patience = Deadline(), READ_SECONDS
        # Long histories have a queue of their own, so that nobody else waits for them.
        self._short_loads = Batcher(partial(self._load_users, Deadline(), READ_SECONDS, SHORT_LOAD_EVENTS))
        self._long_loads = Batcher(partial(self._load_users, Deadline(), LONG_LOAD_SECONDS, math.inf))
        self._swapper = Swapper(database, settings, self._threads)
        self._head = changes.head(database)
        self.live = self._swapper.first(self._head)

    def view(self) -> asyncio.Future[View]:
        """Return a view that has every write acknowledged before this call, or else is marked stale."""
        return self._reads.submit(None)

    async def profile(self, view: View, user_id: str) -> tuple[Profile, bool]:
        """Return the user as of the view, and whether that is stale."""
        live = view.live
        if profile := live.profiles.current(user_id):
            return profile, view.stale
        revision = live.revision
        for loads in () if view.stale else (self._short_loads, self._long_loads):
            try:
                if stored := await loads.submit(user_id):
                    return live.profiles.remember(user_id, stored, revision), False
            except Unavailable:
                break
        return live.profiles.last_known(user_id), True

    async def follow_while_idle(self) -> None:
        while True:
            await asyncio.sleep(IDLE_SECONDS)
            await self.view()

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        await self._watch.close()

    async def _read(self, requests: list[None]) -> list[View]:
        is_current = await self._caught_up(self.live)
        if is_current and not self._is_serving_head():
            loaded = await self._swapper.loaded(self._head)
            if loaded and await self._caught_up(loaded):
                self.live = loaded
                log.info("Serving model version %s.", loaded.version)
                # The old version is a cycle of objects, which would keep its files mapped.
                asyncio.get_running_loop().call_later(RELEASE_SECONDS, gc.collect)
        return [View(self.live, not is_current or self.live.has_diverged)] * len(requests)

    def _is_serving_head(self) -> bool:
        live, head = self.live, self._head
        if live.has_diverged:
            return False
        if live.bundle is None:
            return head.checksum is None
        return live.bundle.checksum == head.checksum and live.version == str(head.version)

    async def _caught_up(self, live: Live) -> bool:
        with suppress(Unavailable):
            await self._reading.within(self._patience, partial(self._catch_up, live))
            return True
        self._patience = OUTAGE_SECONDS
        return False

    async def _catch_up(self, live: Live) -> None:
        """Apply the changes. It goes on when nobody waits, or a large import would never be taken in."""
        if not await self._watch.revision() == self._head[:2] == (live.revision, live.stamp):
            update = await asyncio.get_running_loop().run_in_executor(self._threads, live.read_changes)
            live.apply(update)
            self._head = update.head
        self._patience = READ_SECONDS

    async def _load_users(
        self, deadline: Deadline, seconds: float, most_events: float, user_ids: list[str]
    ) -> list[StoredUser | None]:
        loop, load = asyncio.get_running_loop(), partial(load_users, self._database, user_ids, most_events)
        found = await deadline.within(seconds, lambda: loop.run_in_executor(self._threads, load))
        return [found.get(user_id) for user_id in user_ids]
