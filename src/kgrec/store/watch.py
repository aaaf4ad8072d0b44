"""Asks for the revision from an event loop, as cheaply as each driver allows: every read waits on it."""

import sqlite3
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Protocol

from .database import PSYCOPG_OPTIONS, Database

if TYPE_CHECKING:
    from psycopg import AsyncCursor

REVISION = "SELECT revision, stamp FROM state"


class Watch(Protocol):
    async def revision(self) -> tuple[int, int] | None:
        """Return the revision and its stamp, or None if there is no answer. Make one call at a time."""

    async def close(self) -> None: ...


def open_watch(database: Database) -> Watch:
    return SqliteWatch(database) if database.is_sqlite else PostgresqlWatch(database)


class SqliteWatch:
    """This runs on the loop itself: under a write-ahead log, a read waits for no writer."""

    def __init__(self, database: Database) -> None:
        self._connection = sqlite3.connect(str(database.url.database), timeout=0)

    async def revision(self) -> tuple[int, int] | None:
        with suppress(sqlite3.Error):
            return next(iter(self._connection.execute(REVISION).fetchall()), None)
        return None

    async def close(self) -> None:
        self._connection.close()


class PostgresqlWatch:
    def __init__(self, database: Database) -> None:
        _, address = database.engine.dialect.create_connect_args(database.url)
        self._options: dict[str, Any] = {**address, **PSYCOPG_OPTIONS}
        self._cursor: AsyncCursor[Any] | None = None

    async def revision(self) -> tuple[int, int] | None:
        import psycopg

        try:
            if self._cursor is None:
                self._cursor = (
                    await psycopg.AsyncConnection.connect(autocommit=True, **self._options)
                ).cursor()
            await self._cursor.execute(REVISION)
            return await self._cursor.fetchone()
        except psycopg.Error:
            await self.close()
            return None

    async def close(self) -> None:
        if cursor := self._cursor:
            self._cursor = None
            await cursor.connection.close()
