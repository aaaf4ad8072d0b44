"""One import or undo runs at a time, and clears away what an interrupted one left."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa
from filelock import FileLock, Timeout

from kgrec.errors import Unavailable
from kgrec.store.database import MIGRATION_LOCK, Database, keep_writers_out
from kgrec.store.tables import (
    events,
    import_claims,
    import_edits,
    imports,
    is_published,
    staged_counts,
    staged_records,
    triples,
)

from . import fills
from .runs import Run, covering

Report = Callable[[str, float], None]

IMPORT_LOCK = MIGRATION_LOCK + 1
BATCH_ROWS = 100_000
SQLITE_CACHE_KB = 200_000  # holds the index pages that one batch dirties
SQLITE_RETRY_SECONDS = 0.11  # a writer that waits for SQLite's lock tries again every 0.1 s


class Turn:
    """Its holder alone may stage rows. The system takes that right back from a process that dies."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._resume_at = 0.0

    @contextmanager
    def step(self, alone: bool = True) -> Iterator[sa.Connection]:
        """Yield a short transaction that leaves room for the API's writes. `alone` blocks them meanwhile."""
        time.sleep(max(0.0, self._resume_at - time.monotonic()))
        started = time.monotonic()
        with self.database.transaction() as connection:
            if self.database.is_sqlite:
                connection.exec_driver_sql(f"PRAGMA cache_size=-{SQLITE_CACHE_KB}")
            elif alone:
                keep_writers_out(connection)
            yield connection
        if self.database.is_sqlite:
            ended = time.monotonic()
            self._resume_at = ended + min(SQLITE_RETRY_SECONDS, ended - started)

    def sweep(self) -> None:
        """Remove the hidden rows of imports that were interrupted or undone."""
        dead = sa.select(imports.c.id).where(imports.c.state != "imported")
        with self.step() as connection:
            connection.execute(
                sa.update(imports).where(imports.c.state == "staging").values(state="abandoned")
            )
            claims = connection.execute(
                sa.select(import_claims).where(import_claims.c.import_id.in_(dead))
            ).all()
        fills.revert(self.database)
        for table in (events, triples):
            runs = (Run(claim.first_id, claim.last_id) for claim in claims if claim.target == table.name)
            for run in covering(runs, BATCH_ROWS):
                with self.step() as connection:
                    connection.execute(sa.delete(table).where(table.c.id.between(*run), ~is_published(table)))
        with self.step(alone=False) as connection:
            for table in (import_claims, import_edits):
                connection.execute(sa.delete(table).where(table.c.import_id.in_(dead)))
            for table in (staged_counts, staged_records):
                connection.execute(sa.delete(table))


@contextmanager
def take_turn(database: Database, report: Report) -> Iterator[Turn]:
    with _lock(database) as acquired:
        while not acquired():
            report("Waiting for another import", 0)
            time.sleep(0.2)
        turn = Turn(database)
        turn.sweep()
        try:
            yield turn
        finally:
            with suppress(Unavailable):  # the next turn sweeps instead
                turn.sweep()


@contextmanager
def _lock(database: Database) -> Iterator[Callable[[], bool]]:
    """Yield a function that tries to take the lock, which is released at the end."""
    if database.is_sqlite:
        lock = FileLock(f"{database.url.database}.import.lock", blocking=False)

        def acquired() -> bool:
            with suppress(Timeout):
                lock.acquire()
            return lock.is_locked

        try:
            yield acquired
        finally:
            lock.release()
    else:
        with database.connect() as connection:
            try:
                yield lambda: bool(connection.scalar(sa.select(sa.func.pg_try_advisory_lock(IMPORT_LOCK))))
            finally:
                with suppress(sa.exc.DBAPIError):  # a lost session holds no locks
                    connection.execute(sa.select(sa.func.pg_advisory_unlock_all()))
