"""The workspace is a throwaway DuckDB database, in which files are checked before anything is stored."""

import csv
import glob
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from kgrec.errors import Unavailable

from . import limits
from .table import Table

MEMORY = "300MB"  # the rest spills to the folder
SCAN_MEMORY = "100MB"  # enough to read a table from start to end
THREADS = 2  # each takes its own buffers out of that memory
LINE_BYTES = 8 * limits.LINE_LENGTH


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literals(texts: Iterable[str]) -> str:
    """Return what follows IN."""
    return f"({', '.join(map(literal, sorted(texts))) or 'NULL'})"


def file_literal(path: Path) -> str:
    """DuckDB reads a path as a pattern."""
    return literal(glob.escape(str(path)))


def read_csv(path: Path, types: dict[str, str], dialect: str) -> str:
    """Return a table expression that guesses nothing."""
    columns = ", ".join(f"{literal(name)}: {literal(kind)}" for name, kind in types.items())
    return (
        f"read_csv({file_literal(path)}, auto_detect=false, header=false, columns={{{columns}}}, {dialect}, "
        f"hive_partitioning=false, max_line_size={LINE_BYTES}, buffer_size={2 * LINE_BYTES})"
    )


class Workspace:
    def __init__(self, folder: Path, connection: duckdb.DuckDBPyConnection) -> None:
        self._folder, self._connection, self._serials = folder, connection, count()
        self._readers = ExitStack()

    def close(self) -> None:
        """Stop every reader that was left half way, so that none is fetching when the connection closes."""
        self._readers.close()

    @contextmanager
    def making_room(self) -> Iterator[None]:
        """Give most of the memory back, for a while in which no query sorts, groups or joins."""
        self.run(f"SET memory_limit = '{SCAN_MEMORY}'")
        yield
        self.run(f"SET memory_limit = '{MEMORY}'")

    def new_name(self) -> str:
        return f"t{next(self._serials)}"

    def new_path(self) -> Path:
        return self._folder / self.new_name()

    def run(self, sql: str) -> None:
        self._connection.execute(sql)

    def all(self, sql: str) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql).fetchall()

    def one(self, sql: str) -> tuple[Any, ...]:
        return self.all(sql)[0]

    def value(self, sql: str) -> Any:
        """Return the first cell, or None if there are no rows."""
        rows = self.all(f"{sql} LIMIT 1")
        return rows[0][0] if rows else None

    def count(self, rows: str) -> int:
        return int(self.value(f"SELECT count() FROM {rows}"))

    def any(self, rows: str, condition: str = "true") -> bool:
        return bool(self.value(f"SELECT true FROM {rows} WHERE {condition}"))

    def batches(self, sql: str, size: int = 10_000) -> Iterator[list[tuple[Any, ...]]]:
        return self._readers.enter_context(closing(self._batches(sql, size)))

    def _batches(self, sql: str, size: int) -> Generator[list[tuple[Any, ...]]]:
        """The next batch is fetched while the caller waits for the store to take this one."""
        with self._connection.cursor() as cursor, ThreadPoolExecutor(1) as fetcher:
            cursor.execute("SET streaming_buffer_size = '16MB'")  # so DuckDB works ahead of the caller
            cursor.execute(sql)
            batch = cursor.fetchmany(size)
            while batch:
                following = fetcher.submit(cursor.fetchmany, size)
                yield batch
                batch = following.result()

    def rows(self, sql: str) -> Iterator[tuple[Any, ...]]:
        return (row for batch in self.batches(sql) for row in batch)

    def create(self, query: str) -> str:
        """Keep a query's rows, in order, and return the new table's name."""
        name = self.new_name()
        self.run(f"CREATE TABLE {name} AS {query}")
        return name

    def rebuild(
        self, table: Table, columns: Sequence[tuple[str, str]], rows: str, line: str = "line"
    ) -> None:
        """Give a table new columns, each a name and SQL over `rows`, which is what follows FROM."""
        cells = ", ".join(f"{cell} AS new{place}" for place, (_, cell) in enumerate(columns))
        names = ", ".join(f"new{place} AS c{place}" for place in range(len(columns)))
        query = f"SELECT number AS line, {names} FROM (SELECT {line} AS number, {cells} FROM {rows})"
        old, table.rows = table.rows, self.create(f"{query} ORDER BY number")
        table.header = [name for name, _ in columns]
        self.run(f"DROP TABLE {old}")

    def spool(self, rows: Iterable[Sequence[Any]]) -> Path:
        """Write Python's rows where `spooled` can read them. Empty text becomes NULL."""
        path = self.new_path()
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
        return path

    def spooled(self, path: Path, types: dict[str, str]) -> str:
        dialect = r"""delim=',', quote='"', escape='"', new_line='\r\n', null_padding=true, parallel=false"""
        return read_csv(path, types, dialect)

    def load(self, rows: Iterable[Sequence[Any]], types: dict[str, str]) -> str:
        return self.create(f"FROM {self.spooled(self.spool(rows), types)}")


@contextmanager
def open_workspace(folder: Path) -> Iterator[Workspace]:
    config: dict[str, Any] = {
        "memory_limit": MEMORY,
        "threads": THREADS,
        "temp_directory": str(folder / "spill"),
        "autoinstall_known_extensions": False,
    }
    try:
        with duckdb.connect(config=config) as connection:
            connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
            with closing(Workspace(folder, connection)) as workspace:
                yield workspace
    except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
        raise Unavailable(f"There is no room to work in {folder}: {str(error).splitlines()[0]}") from error


@contextmanager
def temporary_workspace(parent: Path | None = None) -> Iterator[Workspace]:
    with TemporaryDirectory(prefix="kgrec-", dir=parent) as folder, open_workspace(Path(folder)) as workspace:
        yield workspace
