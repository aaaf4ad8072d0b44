"""Removes what is no longer needed, or may no longer be kept."""

import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from kgrec.bundle.job_files import JobFiles, folder_names
from kgrec.bundle.storage import STAGING, Storage, name_of
from kgrec.errors import Conflict
from kgrec.schema.replies import JobKind
from kgrec.settings import Settings
from kgrec.store import deletions, erasures, jobs, sources, versions
from kgrec.store.database import Database
from kgrec.store.imports.turn import take_turn
from kgrec.store.jobs import Job
lazy from kgrec.files import bad_rows

from .scrubbing import scrub

SECONDS_BETWEEN, RETRY_SECONDS = 3600.0, 60.0
ABANDONED_SECONDS = 3600.0  # until then, what nothing names may be about to be published
BAD_ROWS_SECONDS = 7 * 86_400
SWAP_SECONDS = 600.0  # by when every API process has left a version


class Housekeeping:
    """This tidies the home every hour, and after each training."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._due_at = 0.0

    def run_if_due(self, after_job: JobKind | None) -> None:
        if after_job == "train" or time.monotonic() >= self._due_at:
            self._due_at = time.monotonic() + RETRY_SECONDS  # which stays if it fails, as in an outage
            tidy_versions(self._database, self._settings)
            self._due_at = time.monotonic() + SECONDS_BETWEEN
        elif after_job:  # a scrub now could redact an import's result before anyone has read it
            remove_leftovers(self._database, self._settings, time.time())


def folder_of(job: Job) -> str:
    """Return the name of a job's folder. An upload is stored before its job has an id."""
    return str(job.request.get("upload", job.id))


def tidy_versions(database: Database, settings: Settings) -> None:
    """Prune old versions, remove leftovers, and scrub deleted users from everything that stays."""
    storage = Storage(settings)
    for checksum in versions.prune(database, settings.keep_versions, time.time() - SWAP_SECONDS):
        storage.delete(name_of(checksum))
    remove_leftovers(database, settings, time.time())
    for version in versions.newest_first(database):
        scrub(database, storage, version)
    with suppress(Conflict), take_turn(database, _give_way):  # which clears a killed import's rows
        shutil.rmtree(settings.folder("importing"))
        erased_at = erasures.unscrubbed_revision(database)
        _tidy_bad_rows(database, settings, has_new_erasures=erased_at is not None)
        if erased_at is not None:
            _finish_erasures(database, storage, erased_at)
    storage.sync(versions.checksums(database))


def remove_leftovers(database: Database, settings: Settings, now: float) -> None:
    """Remove the files of finished jobs, and what killed processes left."""
    storage, before = Storage(settings), now - ABANDONED_SECONDS
    # Files are listed before the database is asked, so that none is newer than its answer.
    folders, bundles, scratch = (
        folder_names(storage),
        storage.names(),
        list(settings.folder("scratch").glob("upload-*")),
    )
    unfinished = jobs.unfinished(database)
    finished = {folder_of(job) for job in jobs.newest_first(database, 100) if job.finished_at}
    for name in set(folders) - set(map(folder_of, unfinished)):
        if name in finished or JobFiles(storage, name).is_older(before):
            JobFiles(storage, name).clear()
    if not any(job.kind == "import" and job.state == "running" for job in unfinished):
        _remove(scratch)
    # A database with no versions may be the wrong one, so it decides nothing.
    if named := set(map(name_of, versions.checksums(database))):
        for name in set(bundles) - named:
            if storage.is_older(name, before):
                storage.delete(name)
    with suppress(FileNotFoundError):  # its process has just finished with it
        _remove(path for path in storage.local.glob(f"{STAGING}*") if path.stat().st_mtime < before)
        _remove(path for path in settings.folder("exporting").glob("*/") if _last_written(path) < before)


def _finish_erasures(database: Database, storage: Storage, revision: int) -> None:
    """Scrub the jobs and the database. While an earlier job may still write, the next scrub does it again."""
    earlier = [job for job in jobs.unfinished(database) if job.data_revision < revision]
    for job in earlier:
        if job.kind == "train" and not jobs.is_held(database, job):
            JobFiles(storage, folder_of(job)).clear()  # its checkpoint has a copy of the data
    jobs.redact_imports(database)
    sources.redact(database)
    erasures.forget_ids(database, revision)
    if database.compact() and not any(job.kind == "import" or job.state == "running" for job in earlier):
        erasures.note_scrubbed(database, revision)


def _tidy_bad_rows(database: Database, settings: Settings, has_new_erasures: bool) -> None:
    """A bad row may be anyone's, so an erasure empties all. A later import may add those of deleted users."""
    for path in settings.folder("bad-rows").iterdir():
        if time.time() - path.stat().st_mtime > BAD_ROWS_SECONDS:
            path.unlink(missing_ok=True)
        elif has_new_erasures:
            bad_rows.redact(path)
        else:
            with database.connect() as connection:
                found = deletions.find(connection, "user", bad_rows.words_in(path))
            if erased := {user_id for user_id, deletion in found.items() if not deletion.is_back}:
                bad_rows.redact(path, erased)


def _give_way(stage: str, done: float) -> None:
    raise Conflict("An import is running.")


def _last_written(folder: Path) -> float:
    return max(path.stat().st_mtime for path in (folder, *folder.iterdir()))


def _remove(folders: Iterable[Path]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
