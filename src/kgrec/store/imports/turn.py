"""One import or undo runs at a time, and clears away what an interrupted one left."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa

from kgrec.errors import Unavailable
from kgrec.store import locks
from kgrec.store.database import Database, keep_writers_out
from kgrec.store.tables import (
    events,
    import_claims,
    import_edits,
    imports,
    is_published,
    merges,
    staged_counts,
    staged_records,
    triples,
)

from . import fills, restores
from .runs import Run, covering

Report = Callable[[str, float], None]

BATCH_ROWS = 100_000
SQLITE_CACHE_KB = 200_000  # holds the index pages that one batch dirties
SQLITE_RETRY_SECONDS = 0.11  # a writer that waits for SQLite's lock tries again every 0.1 s


class Turn:
    """Its holder alone may stage rows. The system takes that right back from a process that dies."""

    def __init__(self, database: Database, check_lock: locks.Check) -> None:
        self.database, self._check_lock = database, check_lock
        self._resume_at = 0.0

    @contextmanager
    def step(self, alone: bool = True) -> Iterator[sa.Connection]:
        """Yield a short transaction that leaves room for the API's writes. `alone` blocks them meanwhile."""
        with self._paced(), self.database.transaction() as connection:
            if self.database.is_sqlite:
                connection.exec_driver_sql(f"PRAGMA cache_size=-{SQLITE_CACHE_KB}")
            elif alone:
                keep_writers_out(connection)
            yield connection

    @contextmanager
    def write(self) -> Iterator[tuple[sa.Connection, int]]:
        """Yield such a transaction with a new revision."""
        with self._paced(), self.database.write() as begun:
            yield begun

    @contextmanager
    def _paced(self) -> Iterator[None]:
        time.sleep(max(0.0, self._resume_at - time.monotonic()))
        self._check_lock()
        started = time.monotonic()
        yield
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
        restores.restore(self.database, self.write)
        for table in (events, triples):
            runs = (Run(claim.first_id, claim.last_id) for claim in claims if claim.target == table.name)
            for run in covering(runs, BATCH_ROWS):
                with self.step() as connection:
                    connection.execute(sa.delete(table).where(table.c.id.between(*run), ~is_published(table)))
        with self.step(alone=False) as connection:
            for table in (import_claims, import_edits, merges):
                connection.execute(sa.delete(table).where(table.c.import_id.in_(dead)))
            for table in (staged_counts, staged_records):
                connection.execute(sa.delete(table))


@contextmanager
def take_turn(database: Database, report: Report) -> Iterator[Turn]:
    with locks.hold(database, "import", lambda: report("Waiting for another import", 0)) as check_lock:
        turn = Turn(database, check_lock)
        turn.sweep()
        try:
            yield turn
        finally:
            with suppress(Unavailable):  # the next turn sweeps instead
                turn.sweep()
