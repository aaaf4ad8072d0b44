"""Asks for the revision from an event loop, as cheaply as each driver allows: every read waits on it."""

import sqlite3
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Protocol

from .database import POSTGRESQL_TIMEOUTS, Database

if TYPE_CHECKING:
    from psycopg import AsyncCursor

REVISION = "SELECT revision FROM state"


class Watch(Protocol):
    async def revision(self) -> int | None:
        """None if it cannot tell. One call at a time."""

    async def close(self) -> None: ...


def open_watch(database: Database) -> Watch:
    return SqliteWatch(database) if database.is_sqlite else PostgresqlWatch(database)


class SqliteWatch:
    """Runs on the loop itself: under a write-ahead log it waits for no writer, and takes microseconds."""

    def __init__(self, database: Database) -> None:
        self._connection = sqlite3.connect(str(database.url.database), timeout=0)

    async def revision(self) -> int | None:
        with suppress(sqlite3.Error):
            return int(self._connection.execute(REVISION).fetchall()[0][0])
        return None

    async def close(self) -> None:
        self._connection.close()


class PostgresqlWatch:
    def __init__(self, database: Database) -> None:
        _, address = database.engine.dialect.create_connect_args(database.url)
        self._options: dict[str, Any] = {**address, **POSTGRESQL_TIMEOUTS}
        self._cursor: AsyncCursor[Any] | None = None

    async def revision(self) -> int | None:
        import psycopg

        try:
            if self._cursor is None:
                self._cursor = (
                    await psycopg.AsyncConnection.connect(autocommit=True, **self._options)
                ).cursor()
            await self._cursor.execute(REVISION)
            return next((revision for (revision,) in await self._cursor.fetchall()), None)
        except psycopg.Error:
            await self.close()
            return None

    async def close(self) -> None:
        if cursor := self._cursor:
            self._cursor = None
            await cursor.connection.close()
