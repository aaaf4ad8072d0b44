"""Keeps the imports that a worker repeats, and how the last run of each went."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from kgrec.errors import Conflict, InvalidInput, NotFound

from . import jobs
from .database import Database, keep_writers_out
from .tables import sources

NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)


@dataclass(frozen=True)
class Source:
    name: str
    locations: list[str] = field(repr=False)  # which hold credentials
    shown: str  # the locations without them
    query: str | None = field(repr=False)
    cursor_column: str | None  # as the user chose it
    options: dict[str, Any]
    every_seconds: float
    due_at: float = 0
    cursor: dict[str, Any] | None = None
    digest: str | None = None  # of what the last good run fetched
    read_whole_at: float | None = None
    started_at: float | None = None
    finished_at: float | None = None
    succeeded_at: float | None = None
    error: str | None = None
    import_id: int | None = None
    outcomes: dict[str, Any] = field(default_factory=dict)

    @property
    def state(self) -> str:
        if self.started_at is None:
            return "new"
        if self.started_at > (self.finished_at or 0):
            return "started"
        return "failed" if self.error else "succeeded"


def add(database: Database, source: Source) -> None:
    if not NAME.fullmatch(source.name):
        raise InvalidInput("A source's name has up to 64 letters, digits, dots, dashes and underscores.")
    with database.transaction() as connection:
        keep_writers_out(connection)
        for name, options in connection.execute(sa.select(sources.c.name, sources.c.options)).all():
            if name == source.name:
                raise Conflict(f"There is already a source {name!r}; remove it first.")
            if options.get("replace") and source.options.get("replace"):
                raise Conflict(
                    f"The source {name!r} replaces the catalogue already, and each would retire the other's "
                    "items. Give one source all of the feeds."
                )
        connection.execute(sa.insert(sources).values(vars(source)))


def every(database: Database) -> list[Source]:
    with database.connect() as connection:
        return [
            Source(**row)
            for row in connection.execute(sa.select(sources).order_by(sources.c.name)).mappings()
        ]


def remove(database: Database, name: str) -> None:
    with database.connect() as connection:
        if not connection.execute(sa.delete(sources).where(sources.c.name == name)).rowcount:
            raise _missing(name)


def queue_due(database: Database) -> None:
    """Queue the source that has waited longest. Any number of workers queue one job between them."""
    now = time.time()
    if due := [source for source in every(database) if source.due_at <= now]:
        source = min(due, key=lambda source: source.due_at)
        # With a name in `files`, the job's details go when a user is erased, as an upload's do.
        request = {"source": source.name, "files": [source.name]}
        if jobs.enqueue(database, "import", request, "schedule").request == request:
            _update(database, source.name, due_at=now + source.every_seconds)


def start(database: Database, name: str) -> Source:
    now = time.time()
    _update(database, name, started_at=now, due_at=now + sources.c.every_seconds)
    for source in every(database):
        if source.name == name:
            return source
    raise _missing(name)


def succeed(
    database: Database,
    name: str,
    cursor: Mapping[str, Any] | None,
    digest: str,
    is_whole: bool,
    import_id: int | None,
    outcomes: dict[str, Any],
) -> None:
    now = time.time()
    times = {"finished_at": now, "succeeded_at": now} | ({"read_whole_at": now} if is_whole else {})
    _update(
        database,
        name,
        cursor=cursor,
        digest=digest,
        error=None,
        import_id=import_id,
        outcomes=outcomes,
        **times,
    )


def fail(database: Database, name: str, error: str) -> None:
    _update(
        database, name, finished_at=time.time(), error=error.replace("\0", ""), import_id=None, outcomes={}
    )


def redact(database: Database) -> None:
    """Forget what came from rows: an error quotes a cell, and a cursor may be an order's id."""
    error = sa.case((sources.c.error.is_not(None), jobs.REDACTED))
    with database.connect() as connection:
        connection.execute(sa.update(sources).values(error=error, cursor=None))


def _update(database: Database, name: str, **values: Any) -> None:
    with database.connect() as connection:
        connection.execute(sa.update(sources).where(sources.c.name == name).values(values))


def _missing(name: str) -> NotFound:
    return NotFound(f"There is no source {name!r}; `kgrec sources list` shows those there are.")
