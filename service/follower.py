"""Keeps a process's view current: follows the change log, and swaps in each new model version."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from kgrec.bundle.storage import Storage
from kgrec.errors import KgrecError, Unavailable
from kgrec.history import Profile
from kgrec.live.state import Live, Update
from kgrec.ranking.recommender import Recommender
from kgrec.settings import Settings
from kgrec.store import changes, events
from kgrec.store.changes import Head
from kgrec.store.database import Database
from kgrec.store.events import StoredUser

from .batcher import Batcher

READ_SECONDS = 2.0  # after which a reply is marked stale rather than held up
SWAP_GRACE_SECONDS = 0.5  # a version that loads this quickly is waited for
RETRY_SECONDS = 30.0
IDLE_SECONDS = 1.0

log = logging.getLogger(__name__)


class View(NamedTuple):
    recommender: Recommender
    stale: bool


class Follower:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings, self._storage = database, settings, Storage(settings)
        # Threads of their own, which writers that wait for a lock cannot use up.
        self._threads = ThreadPoolExecutor(3, "follower")
        self._reads: Batcher[None, View] = Batcher(self._read)
        self._loads: Batcher[str, StoredUser | None] = Batcher(self._load_users)
        self._reading: asyncio.Future[Update] | None = None
        self._loading_users: asyncio.Future[list[StoredUser]] | None = None
        self._swap: asyncio.Future[Recommender] | None = None
        self._swap_started = 0.0
        self._tried: Head | None = None
        head = changes.head(database)
        try:
            self.recommender = self._load(head)
        except KgrecError as error:
            self._complain(head, error)
            self.recommender = self._load(Head(head.revision, None, None))

    def view(self) -> "asyncio.Future[View]":
        """Reflects every write that was acknowledged before this call, or is marked stale."""
        return self._reads.submit(None)

    async def profile(self, view: View, user_id: str) -> tuple[Profile, bool]:
        """The user as of the view, and whether that is stale."""
        live = view.recommender.live
        if profile := live.profiles.current(user_id):
            return profile, view.stale
        revision = live.revision
        if view.stale or (stored := await self._loads.submit(user_id)) is None:
            return live.profiles.last_known(user_id), True
        return live.profiles.remember(user_id, stored, revision), False

    async def follow_while_idle(self) -> None:
        while True:
            await asyncio.sleep(IDLE_SECONDS)
            await self.view()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _read(self, requests: list[None]) -> list[View]:
        update = await self._caught_up(self.recommender)
        if (
            update
            and (loaded := await self._newer_version(update.head))
            and (update := await self._caught_up(loaded))
        ):
            self.recommender = loaded
            log.info("Serving model version %s.", loaded.live.version)
        return [View(self.recommender, stale=update is None)] * len(requests)

    async def _caught_up(self, recommender: Recommender) -> Update | None:
        if self._reading and not self._reading.done():
            return None  # an earlier read still hangs

        def apply(reading: "asyncio.Future[Update]") -> None:
            # Also when it comes late, or a large import would never be caught up with.
            if not reading.cancelled() and not reading.exception():
                recommender.live.apply(reading.result())

        self._reading = asyncio.get_running_loop().run_in_executor(
            self._threads, recommender.live.read_changes
        )
        self._reading.add_done_callback(apply)
        await asyncio.wait([self._reading], timeout=READ_SECONDS)
        try:
            return self._reading.result() if self._reading.done() else None
        except Unavailable:
            return None

    async def _load_users(self, user_ids: list[str]) -> list[StoredUser | None]:
        if self._loading_users is None or self._loading_users.done():
            loop = asyncio.get_running_loop()
            self._loading_users = loop.run_in_executor(
                self._threads, events.load_users, self._database, user_ids
            )
            await asyncio.wait([self._loading_users], timeout=READ_SECONDS)
            if self._loading_users.done() and not isinstance(self._loading_users.exception(), Unavailable):
                return list(self._loading_users.result())
        return [None] * len(user_ids)

    async def _newer_version(self, head: Head) -> Recommender | None:
        """Loads the active version in the background, if it is not the one being served."""
        live, now = self.recommender.live, time.monotonic()
        if self._swap is None:
            if head.checksum is None or (
                live.bundle and (live.version, live.bundle.checksum) == (str(head.version), head.checksum)
            ):
                return None
            if self._tried and self._tried[1:] == head[1:] and now - self._swap_started < RETRY_SECONDS:
                return None
            self._tried, self._swap_started = head, now
            self._swap = asyncio.get_running_loop().run_in_executor(self._threads, self._load, head)
        if (grace := self._swap_started + SWAP_GRACE_SECONDS - now) > 0:
            await asyncio.wait([self._swap], timeout=grace)
        if not self._swap.done():
            return None
        swap, tried, self._swap = self._swap, self._tried, None
        assert tried
        if error := swap.exception():
            self._complain(tried, error)
            return None
        self._tried = None
        return swap.result() if tried[1:] == head[1:] else None

    def _load(self, head: Head) -> Recommender:
        bundle = self._storage.open(head.checksum) if head.checksum else None
        recommender = Recommender(Live(self._database, self._settings, head, bundle))
        recommender.warm_up()
        if head.checksum:
            self._storage.drop_local_copies([head.checksum])
        return recommender

    def _complain(self, head: Head, error: BaseException) -> None:
        self._tried, self._swap_started = head, time.monotonic()
        trace = None if isinstance(error, KgrecError) else error
        log.error(
            "Model version %s cannot be served, so the present one stays: %s",
            head.version,
            error,
            exc_info=trace,
        )
