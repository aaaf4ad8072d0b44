"""Connections and transactions, alike on SQLite and PostgreSQL."""

import json
import secrets
import select
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

import sqlalchemy as sa
from filelock import FileLock
from sqlalchemy.dialects import postgresql, sqlite

from kgrec.errors import InvalidInput, Unavailable
from kgrec.settings import Settings

from . import journal, migrate, tables

SQLITE_FILE = "kgrec.db"
LOCK_WAIT_SECONDS = 30
READER_WAIT_SECONDS = 5  # for which emptying the log may hold writers up
MIGRATION_LOCK = 0x6B67726563  # "kgrec"
# Without the last two, a server that vanishes would hold a query for a quarter of an hour.
POSTGRESQL_TIMEOUTS = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "60000"}
# A pooler gives each transaction to any session, which may lack a prepared statement or have its name.
PSYCOPG_OPTIONS = {"prepare_threshold": None}
MOST_PARAMETERS = 8_192  # SQLite binds at most 32,766 in one statement
SQLITE_PRAGMAS = """
    PRAGMA synchronous = FULL;  -- a commit is on the disk when it returns
    PRAGMA fullfsync = ON;  -- on macOS, a plain fsync leaves it in the drive's cache
    PRAGMA cache_size = -16000;  -- KB, which hold the index pages that a batch of events dirties
    PRAGMA wal_autocheckpoint = 10000;  -- pages; by default each such batch would be written twice
    PRAGMA journal_size_limit = 100000000;  -- the log gives back what an import made it take
"""
MISTAKES = (sa.exc.IntegrityError, sa.exc.DataError)  # the statement's own fault
INSERTS: dict[str, Callable[[sa.Table], sqlite.Insert | postgresql.Insert]] = {
    "sqlite": sqlite.insert,
    "postgresql": postgresql.insert,
}

as_json = partial(json.dumps, ensure_ascii=False, separators=(",", ":"))

NEXT_REVISION = (
    sa.update(tables.state)
    .values(
        revision=tables.state.c.revision + 1,
        stamp=sa.bindparam("new_stamp"),
        previous_stamp=tables.state.c.stamp,
    )
    .returning(*tables.state.c["revision", "previous_stamp"])
)


class Database:
    def __init__(self, url: str) -> None:
        self.url = _supported(url)
        self.is_sqlite = is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = sa.create_engine(
            self.url,
            connect_args={"timeout": LOCK_WAIT_SECONDS} if is_sqlite else PSYCOPG_OPTIONS,
            # Transactions are begun by hand, so that a single query costs a single round trip.
            isolation_level="AUTOCOMMIT",
            json_serializer=as_json,
            hide_parameters=True,
            max_overflow=40,
            pool_use_lifo=True,  # SQLite drops a connection's cache whenever another one writes
        )
        if is_sqlite:
            sa.event.listen(self.engine, "connect", lambda driver, _: driver.executescript(SQLITE_PRAGMAS))
        else:
            sa.event.listen(self.engine, "checkout", _refuse_if_closed)
        # A SQLite reader that turns into a writer can fail without waiting, so writers lock at once.
        self._begin_write = "BEGIN IMMEDIATE" if is_sqlite else "BEGIN"
        self._begin_read = "BEGIN" if is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ"

    @classmethod
    def open(cls, settings: Settings) -> Self:
        """Connect, and bring the schema up to date."""
        if settings.database_url:
            database = cls(settings.database_url.get_secret_value())
        else:
            path = settings.folder() / SQLITE_FILE
            if not path.exists():
                path.touch(mode=0o600)
            database = cls(sa.URL.create("sqlite", database=str(path)).render_as_string())
        database._migrate()
        return database

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        """Yield a connection on which each statement commits by itself."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except MISTAKES:
            raise
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:  # down, locked, full, forbidden, damaged
            cause = str(getattr(error, "orig", error)).splitlines()[0]
            raise Unavailable(f"The database is unavailable: {cause}") from error

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Yield a connection whose queries all see the same revision."""
        with self._begun(self._begin_read) as connection:
            yield connection

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """Yield a connection whose statements commit together, without a new revision."""
        with self._begun(self._begin_write) as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[tuple[sa.Connection, int]]:
        """Yield a transaction and its new revision. Writers take turns, so revisions commit in order."""
        with self.transaction() as connection:
            revision, previous = connection.execute(NEXT_REVISION, {"new_stamp": secrets.randbits(63)}).one()
            with journal.entry(connection, revision, previous):
                yield connection, revision

    def compact(self) -> bool:
        """Rewrite SQLite's file and empty its log, and return whether no bytes of deleted rows are left.

        `secure_delete` would not do: it misses the copies that moving rows between pages leaves behind.
        PostgreSQL reuses the room of deleted rows by itself.
        """
        if not self.is_sqlite:
            return True
        with self.connect() as connection:
            connection.detach()  # so that no other caller gets the shorter wait
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {READER_WAIT_SECONDS * 1000}")
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy

    def _migrate(self) -> None:
        with self.connect() as connection:
            if migrate.is_current(connection):
                return
        # Several processes may start at once: one migrates, and the others then find nothing to do.
        if self.is_sqlite:
            with FileLock(f"{self.url.database}.lock"):
                with self.connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                with self.transaction() as connection:
                    migrate.upgrade(connection)
        else:
            with self.transaction() as connection:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
                migrate.upgrade(connection)

    @contextmanager
    def _begun(self, begin: str) -> Iterator[sa.Connection]:
        with self.connect() as connection:
            connection.exec_driver_sql(begin)
            yield connection  # on an exception, handing the connection back rolls it back
            connection.exec_driver_sql("COMMIT")


def keep_writers_out(connection: sa.Connection) -> int:
    """Block other writers until the transaction ends, and return the revision, which stays as it is."""
    return int(connection.execute(sa.select(tables.state.c.revision).with_for_update()).scalar_one())


def insert(connection: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """Return an INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return INSERTS[connection.dialect.name](table)


def chunks[T](values: Sequence[T]) -> Iterator[Sequence[T]]:
    """Yield pieces for an IN list, padded with repeats: a driver keeps a large statement for each length."""
    for start in range(0, len(values), MOST_PARAMETERS):
        piece = list(values[start : start + MOST_PARAMETERS])
        yield piece + piece[-1:] * ((1 << (len(piece) - 1).bit_length()) - len(piece))


def _refuse_if_closed(driver: Any, *_: object) -> None:
    """Make the pool replace a connection that the server has closed, without the round trip of a ping.

    An idle connection has nothing to read, except for the news of its end.
    """
    poll = select.poll()
    poll.register(driver.fileno(), select.POLLIN)
    if poll.poll(0):
        raise sa.exc.DisconnectionError


def _supported(text: str) -> sa.URL:
    problem = "KGREC_DATABASE_URL must look like postgresql://user:password@host/name or sqlite:///path"
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise InvalidInput(problem) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg", query={**POSTGRESQL_TIMEOUTS, **url.query})
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise InvalidInput(problem)
