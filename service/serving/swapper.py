"""Loads, checks and warms a model version in the background, while the present one keeps serving."""

import asyncio
import logging
import threading
import time
from concurrent.futures import Executor
from operator import attrgetter

from kgrec.bundle.storage import Storage
from kgrec.errors import KgrecError
from kgrec.live.state import Live
from kgrec.settings import Settings
from kgrec.store import versions
from kgrec.store.changes import Head
from kgrec.store.database import Database

GRACE_SECONDS = 0.5  # a version that loads this quickly is waited for
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.5, 30.0

log = logging.getLogger(__name__)


class Swapper:
    def __init__(self, database: Database, settings: Settings, threads: Executor) -> None:
        self._database, self._settings, self._threads = database, settings, threads
        self._storage = Storage(settings)
        self._loading: asyncio.Future[Live | None] | None = None
        self._tried: tuple[int | None, str | None] | None = None
        self._grace_until = self._retry_at = self._retry_seconds = 0.0

    def first(self, head: Head) -> Live:
        """Load the active version. Failing that, load the one that running replicas keep, or else none."""
        if live := self._try_to_load(head):
            return live
        retired = [
            v for v in versions.newest_first(self._database) if v.checksum and v.retired_at and not v.active
        ]
        for version in sorted(retired, key=attrgetter("retired_at"), reverse=True):
            if live := self._try_to_load(head._replace(version=version.version, checksum=version.checksum)):
                return live
        return self._load(head._replace(version=None, checksum=None))

    async def loaded(self, head: Head) -> Live | None:
        """Return the version that the head names, or None until it is ready, so ask again."""
        wanted, now = (head.version, head.checksum), time.monotonic()
        if self._loading is None:
            if wanted != self._tried:
                self._tried, self._retry_seconds, self._grace_until = wanted, 0.0, now + GRACE_SECONDS
            elif now < self._retry_at:
                return None
            self._loading = asyncio.get_running_loop().run_in_executor(self._threads, self._try_to_load, head)
        if now < self._grace_until:
            await asyncio.wait([self._loading], timeout=self._grace_until - now)
        if not self._loading.done():
            return None
        live, self._loading = self._loading.result(), None
        if live is None or wanted != self._tried:
            return None
        self._tried = None
        return live

    def _try_to_load(self, head: Head) -> Live | None:
        try:
            return self._load(head)
        except Exception as error:
            trace = None if isinstance(error, KgrecError | OSError) else error
            log.error("Model version %s cannot be served: %s", head.version, error, exc_info=trace)
            # Soon at first, since a bundle may still be on its way to this machine.
            self._retry_seconds = min(2 * self._retry_seconds or FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS)
            self._retry_at = time.monotonic() + self._retry_seconds
            return None

    def _load(self, head: Head) -> Live:
        bundle = self._storage.open(head.checksum) if head.checksum else None
        live = Live(self._database, self._settings, head, bundle)
        live.recommender.warm_up()
        if self._storage.is_elsewhere:  # in the background, since serving needs no answer from the store
            threading.Thread(target=self._sync_bundles, daemon=True).start()
        return live

    def _sync_bundles(self) -> None:
        try:
            self._storage.sync(versions.checksums(self._database))
        except (KgrecError, OSError) as error:
            log.warning("This machine's models could not be compared with the bundle store: %s", error)
