"""The job queue. A worker holds a job under a lease, and its attempt number fences out earlier holders."""

import re
import time
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from kgrec.errors import Conflict, KgrecError, NotFound
from kgrec.schema.replies import JobKind, JobState, JobTrigger

from . import locks
from .counts import event_count
from .database import Database, keep_writers_out
from .tables import jobs, state

MOST_ATTEMPTS = 3
UNFINISHED = jobs.c.state.in_(("queued", "running"))
ROLLED_BACK_AT = sa.select(state.c.held_revision)
PLACE = re.compile(r", ((?:line|row|record) [\d,]*\d)")  # in an import's error
REDACTED = "The details were removed when a user was erased."


@dataclass(frozen=True)
class Job:
    id: int
    kind: JobKind
    state: JobState
    trigger: JobTrigger
    request: dict[str, Any]
    attempts: int
    lease_until: float | None
    events: int
    data_revision: int
    progress: dict[str, Any]
    result: dict[str, Any]
    error: str | None
    created_at: float
    started_at: float | None
    finished_at: float | None


class Lease(NamedTuple):
    job_id: int
    attempt: int


class LeaseLost(KgrecError):
    def __init__(self, lease: Lease) -> None:
        super().__init__(f"Job {lease.job_id} was cancelled, or another worker took it over.")


def enqueue(
    database: Database, kind: JobKind, request: dict[str, Any], trigger: JobTrigger = "requested"
) -> Job:
    """Queue a job, or return a like one that is waiting. An automatic job also gives way to a running one."""
    with database.transaction() as connection:
        revision, rolled_back_at = keep_writers_out(connection), connection.scalar(ROLLED_BACK_AT)
        for job in _jobs_where(connection, UNFINISHED, jobs.c.kind == kind):
            is_like = job.state == "queued" and job.trigger == "requested" and job.request == request
            if (is_like and job.data_revision >= rolled_back_at) or trigger != "requested":
                return job
        new = sa.insert(jobs).values(kind=kind, state="queued", trigger=trigger, request=request, attempts=0)
        new = new.values(events=event_count(connection), data_revision=revision, progress={}, result={})
        return Job(**connection.execute(new.values(created_at=time.time()).returning(jobs)).mappings().one())


def get(database: Database, job_id: int) -> Job:
    with database.connect() as connection:
        if found := _jobs_where(connection, jobs.c.id == job_id):
            return found[0]
    raise NotFound(f"There is no job {job_id}.")


def newest_first(database: Database, limit: int, kind: JobKind | None = None) -> list[Job]:
    query = sa.select(jobs).where(jobs.c.kind == kind if kind else sa.true()).order_by(jobs.c.id.desc())
    with database.connect() as connection:
        return [Job(**row) for row in connection.execute(query.limit(limit)).mappings()]


def unfinished(database: Database) -> list[Job]:
    with database.connect() as connection:
        return _jobs_where(connection, UNFINISHED)


def count_by_state(database: Database) -> dict[str, int]:
    with database.connect() as connection:
        return dict(connection.execute(sa.select(jobs.c.state, sa.func.count()).group_by(jobs.c.state)).all())


def cancel(database: Database, job_id: int) -> Job:
    with database.connect() as connection:
        connection.execute(sa.update(jobs).where(jobs.c.id == job_id, UNFINISHED).values(_ended("cancelled")))
    if (job := get(database, job_id)).state != "cancelled":
        raise Conflict(f"Job {job_id} has already {job.state}.")
    return job


def cancel_all(connection: sa.Connection, why: str, *conditions: sa.ColumnElement[bool]) -> None:
    connection.execute(sa.update(jobs).where(UNFINISHED, *conditions).values(_ended("cancelled", error=why)))


def cancel_automatic_training(connection: sa.Connection, why: str) -> None:
    cancel_all(connection, why, jobs.c.kind == "train", jobs.c.trigger != "requested")


def claim(database: Database, seconds: float) -> Lease | None:
    """Take the oldest job that nobody holds. Jobs of one kind take turns, so versions come in order."""
    if not (waiting := unfinished(database)):
        return None
    # `kgrec train` holds this lock for as long as it runs.
    turn = locks.attempt(database, "train") if any(job.kind == "train" for job in waiting) else nullcontext()
    with turn as may_train, database.transaction() as connection:
        keep_writers_out(connection)
        now, waiting = _now(connection), _jobs_where(connection, UNFINISHED)
        busy = {job.kind for job in waiting if (job.lease_until or 0) > now} | (
            set() if may_train else {"train"}
        )
        for job in (job for job in waiting if job.kind not in busy):
            this = sa.update(jobs).where(jobs.c.id == job.id, UNFINISHED)
            if job.attempts - job.result.get("handed_back", 0) >= MOST_ATTEMPTS:
                cause = job.error or "its worker stopped answering"
                connection.execute(
                    this.values(_ended("failed", error=f"Gave up after {MOST_ATTEMPTS} attempts: {cause}"))
                )
                continue
            taken = this.values(
                state="running", attempts=job.attempts + 1, lease_until=now + seconds, error=None
            )
            if connection.execute(taken.values(started_at=job.started_at or time.time())).rowcount:
                return Lease(job.id, job.attempts + 1)
    return None


def renew(database: Database, lease: Lease, seconds: float) -> None:
    with database.connect() as connection:
        _update(connection, lease, lease_until=_now(connection) + seconds)


def report(database: Database, lease: Lease, progress: dict[str, Any]) -> None:
    with database.connect() as connection:
        _update(connection, lease, progress=progress)


def succeed(connection: sa.Connection, lease: Lease, result: dict[str, Any]) -> None:
    """Finish a job in the transaction that publishes its result, which a lost lease then rolls back."""
    _update(connection, lease, **_ended("succeeded", result=result))


def fail(database: Database, lease: Lease, error: str) -> None:
    with database.connect() as connection:
        _update(connection, lease, **_ended("failed", error=error))


def retry(database: Database, lease: Lease, cause: str) -> None:
    with database.connect() as connection:
        _update(connection, lease, state="queued", lease_until=None, error=cause)


def hand_back(database: Database, lease: Lease, cause: str | None = None, pause: float = 0) -> None:
    """Queue the job again, to start after a pause, for a cause that does not count as an attempt."""
    result = {"handed_back": get(database, lease.job_id).result.get("handed_back", 0) + 1}
    with database.connect() as connection:
        until = _now(connection) + pause if pause else None
        _update(connection, lease, state="queued", lease_until=until, result=result, error=cause)


def is_held(database: Database, job: Job) -> bool:
    """Return whether a worker's lease on the job still runs."""
    with database.connect() as connection:
        return job.state == "running" and (job.lease_until or 0) > _now(connection)


def redact_imports(database: Database) -> None:
    """Keep only the counts of finished imports: samples, warnings, errors and names quote their files."""
    has_files = sa.func.json_array_length(jobs.c.request["files"]) > 0
    with database.transaction() as connection:
        for job in _jobs_where(connection, jobs.c.kind == "import", ~UNFINISHED, has_files):
            result = {
                name: job.result[name] for name in job.result.keys() & {"import_id", "outcomes", "coverage"}
            }
            if result:
                result |= {
                    "files": [],
                    "left_out": [],
                    "warnings": [],
                    "bad_rows_file": None,
                    "text": REDACTED,
                }
            place = PLACE.search(job.error or "")
            error = job.error and (f"It failed at {place[1]}. {REDACTED}" if place else REDACTED)
            this = sa.update(jobs).where(jobs.c.id == job.id)
            connection.execute(this.values(request=job.request | {"files": []}, result=result, error=error))


def _update(connection: sa.Connection, lease: Lease, **values: Any) -> None:
    held = sa.and_(jobs.c.id == lease.job_id, jobs.c.attempts == lease.attempt, jobs.c.state == "running")
    if not connection.execute(sa.update(jobs).where(held).values(values)).rowcount:
        raise LeaseLost(lease)


def _ended(how: JobState, **more: Any) -> dict[str, Any]:
    return {"state": how, "finished_at": time.time(), "lease_until": None, **more}


def _jobs_where(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Job]:
    return [
        Job(**row)
        for row in connection.execute(sa.select(jobs).where(*conditions).order_by(jobs.c.id)).mappings()
    ]


def _now(connection: sa.Connection) -> float:
    """Return the database's time, which leases go by, since workers' clocks may disagree."""
    if connection.dialect.name == "sqlite":
        return time.time()
    return float(connection.execute(sa.select(sa.extract("epoch", sa.func.clock_timestamp()))).scalar_one())
