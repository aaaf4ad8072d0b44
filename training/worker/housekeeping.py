"""Removes what is no longer needed, or may no longer be kept."""

import shutil
import time
from contextlib import suppress

from kgrec.bundle.job_files import JobFiles, folder_names
from kgrec.bundle.storage import STAGING, Storage, name_of
from kgrec.errors import Conflict
from kgrec.settings import Settings
from kgrec.store import jobs, versions
from kgrec.store.database import Database
from kgrec.store.imports.turn import take_turn
from kgrec.store.jobs import Job

from .scrubbing import scrub

SECONDS_BETWEEN = 3600.0
BAD_ROWS_SECONDS = 7 * 86_400
SWAP_SECONDS = 600.0  # by when every API process has left a version


def folder_of(job: Job) -> str:
    """An upload is stored before its job has an id."""
    return str(job.request.get("upload", job.id))


def tidy_versions(database: Database, settings: Settings) -> None:
    """Prune old versions, and erase deleted users from the rest."""
    storage = Storage(settings)
    for checksum in versions.prune(database, settings.keep_versions, time.time() - SWAP_SECONDS):
        storage.delete(name_of(checksum))
    for version in versions.newest_first(database):
        scrub(database, storage, version)
    storage.sync(versions.checksums(database))


class Housekeeping:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._ran_at = -SECONDS_BETWEEN
        self._strays: dict[str, float] = {}

    def run_if_due(self, after_job: bool) -> None:
        if after_job or time.monotonic() - self._ran_at >= SECONDS_BETWEEN:
            self._ran_at = time.monotonic()
            self.remove_strays(time.monotonic())
            tidy_versions(self._database, self._settings)
            self._tidy_imports()

    def _tidy_imports(self) -> None:
        """A killed import's rows, and side files of bad rows, may hold users who are deleted later."""

        def give_way(stage: str, done: float) -> None:
            raise Conflict("An import is running, and will tidy up itself.")

        with suppress(Conflict), take_turn(self._database, give_way):
            pass
        for path in self._settings.folder("bad-rows").iterdir():
            if time.time() - path.stat().st_mtime > BAD_ROWS_SECONDS:
                path.unlink(missing_ok=True)

    def remove_strays(self, now: float) -> None:
        """What a killed process left. A stray may be about to be published, so it gets an hour."""
        storage, database, earlier = Storage(self._settings), self._database, self._strays
        self._strays = {}

        def is_abandoned(name: str) -> bool:
            self._strays[name] = earlier.get(name, now)
            return now - self._strays[name] >= SECONDS_BETWEEN

        folders, bundles = folder_names(storage), storage.names()
        finished = {folder_of(job) for job in jobs.newest_first(database, 100) if job.finished_at}
        for name in set(folders) - {folder_of(job) for job in jobs.unfinished(database)}:
            if name in finished or is_abandoned(name):
                JobFiles(storage, name).clear()
        named = set(map(name_of, versions.checksums(database)))
        for name in filter(is_abandoned, set(bundles) - named):
            storage.delete(name)
        for folder in storage.local.glob(f"{STAGING}*"):
            if is_abandoned(folder.name):
                shutil.rmtree(folder, ignore_errors=True)
