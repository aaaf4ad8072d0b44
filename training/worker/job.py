"""Runs one claimed job. The worker starts it as a program, with the job's id and the attempt's number."""

import logging
import os
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from kgrec import logs
from kgrec.bundle.job_files import JobFiles
from kgrec.bundle.storage import Storage, StoreUnavailable
from kgrec.errors import KgrecError, Unavailable
from kgrec.schema.recipes.request import TrainingRequest
from kgrec.settings import Settings, load_settings
from kgrec.startup import heavy_imports
from kgrec.store import audit, jobs
from kgrec.store.database import Database
from kgrec.store.jobs import Job, Lease, LeaseLost

from .housekeeping import folder_of
from .lifeline import when_input_closes

REPORT_SECONDS = 0.5  # between two reports of progress

log = logging.getLogger("kgrec.training.worker.job")


class Progress:
    """This keeps a running job's stage, time left and curves, as the API shows them."""

    def __init__(self, database: Database, job: Job, lease: Lease) -> None:
        self._database, self._lease = database, lease
        # A resumed job goes on with the curves of the attempt before.
        self._shown: dict[str, Any] = {"stage": None, "curves": job.progress.get("curves", {})}
        self._stage_start = self._done_at_start = self._sent_at = 0.0

    def report(self, stage: str, done: float) -> None:
        """Store the stage and the time left. It raises `LeaseLost` once the job has been cancelled."""
        now = time.monotonic()
        if stage != self._shown["stage"]:
            self._stage_start, self._done_at_start, self._sent_at = now, done, 0.0
        elif now - self._sent_at < REPORT_SECONDS:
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


def run_job(database: Database, settings: Settings, lease: Lease) -> None:
    """Run a job and record how it ended, unless it was cancelled or taken over."""
    job = jobs.get(database, lease.job_id)
    files, progress = JobFiles(Storage(settings), folder_of(job)), Progress(database, job, lease)
    with suppress(LeaseLost), audit.role.set("admin" if job.trigger == "requested" else "worker"):
        try:
            run = _train if job.kind == "train" else _sync if "source" in job.request else _import
            run(database, settings, job, lease, files, progress)
        except LeaseLost:
            raise
        except StoreUnavailable as error:  # an outage would use up every attempt within seconds
            jobs.hand_back(database, lease, str(error), pause=settings.lease_seconds)
        except Unavailable as error:
            jobs.retry(database, lease, str(error))
        except (KgrecError, OSError) as error:
            jobs.fail(database, lease, str(error))
        except Exception as error:
            # The message may quote data, so only the job keeps it.
            trace = "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__
            log.error("Job %d failed.", job.id, extra={"fields": {"exception": trace}})
            jobs.fail(database, lease, f"{type(error).__name__}: {error}")


def _train(
    database: Database, settings: Settings, job: Job, lease: Lease, files: JobFiles, progress: Progress
) -> None:
    from kgrec.training.engine.run import Worse
    from kgrec.training.release.version import ROLLED_BACK, Watchers, train_and_publish

    if lease.attempt == 1:
        files.clear()  # after a restore, the folder may hold checkpoints of data that the database has lost

    def finish(connection: sa.Connection, version: int, is_active: bool) -> None:
        why_not = {} if is_active else {"reason": ROLLED_BACK}
        jobs.succeed(connection, lease, {"activated": is_active, "version": version, **why_not})

    try:
        train_and_publish(
            database,
            settings,
            TrainingRequest.model_validate(job.request),
            Watchers(progress.report, progress.plot, finish),
            asked_at=job.data_revision,
            automatic=job.trigger != "requested",
            files=files,
        )
    except Worse as why:
        with database.transaction() as connection:
            jobs.succeed(connection, lease, {"activated": False, "reason": str(why)})


def _import(
    database: Database, settings: Settings, job: Job, lease: Lease, files: JobFiles, progress: Progress
) -> None:
    from kgrec.files.importing import import_paths
    from kgrec.files.options import ImportOptions

    with tempfile.TemporaryDirectory(prefix="upload-", dir=settings.folder("scratch")) as folder:
        paths = [Path(folder, name) for name in job.request["files"]]
        for name, path in zip(job.request["files"], paths, strict=True):
            files.fetch(name, path)
        options = ImportOptions.model_validate(job.request["options"])
        summary = import_paths(database, settings, paths, options, progress.report)
    with database.transaction() as connection:
        jobs.succeed(connection, lease, summary.model_dump(mode="json") | {"text": str(summary)})


def _sync(
    database: Database, settings: Settings, job: Job, lease: Lease, files: JobFiles, progress: Progress
) -> None:
    from kgrec.files.syncing import NOTHING_NEW, run_source

    summary = run_source(database, settings, job.request["source"], progress.report)
    result = summary.model_dump(mode="json") if summary else {}
    with database.transaction() as connection:
        jobs.succeed(connection, lease, result | {"text": str(summary or NOTHING_NEW)})


if __name__ == "__main__":
    when_input_closes(lambda: os._exit(1))
    logs.configure()
    settings = load_settings()
    database, lease = Database.open(settings), Lease(*map(int, sys.argv[1:]))
    if jobs.get(database, lease.job_id).kind == "train":
        with heavy_imports():
            import_module("kgrec.training.release.version")
    run_job(database, settings, lease)
