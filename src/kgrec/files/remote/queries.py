"""Writes a query's rows to a Parquet file of text, and keeps a cursor at the newest of them."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, TypedDict
from urllib.parse import parse_qsl, quote, unquote

import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sa

from kgrec.errors import InvalidInput
from kgrec.files.columns import ColumnFinder
from kgrec.files.options import ImportOptions
from kgrec.files.reading.loader import check_width
from kgrec.files.table import Table
from kgrec.schema.times import unix_seconds
from kgrec.store.deletions import ZONE_SECONDS

from .location import DATABASES, Location

BATCH_ROWS = 20_000
CONNECT_SECONDS = 20
FIRST_TABLE = re.compile(r"""(?i)\bfrom\s+(?:[\w"`]+\.)*["`]?(\w{1,60})""")
CHANGE_TIMES = ("updatedat", "modifiedat", "lastmodified", "datemodified", "dateupd")


class Cursor(TypedDict):
    column: str | None  # None until one is chosen
    value: float | str | None  # the highest so far
    is_time: bool  # the value stands for one of the database's own times


def run_query(
    location: Location, query: str, folder: Path, cursor: Cursor | None
) -> tuple[Path, int, Cursor | None]:
    """Return the file, its number of rows, and the cursor after them. With no cursor, read everything."""
    # The table's name helps to tell what the rows are, as a file's name does.
    path = folder / (found[1] if (found := FIRST_TABLE.search(query)) else "query")
    rows = 0
    with _reading(location) as connection:
        result = connection.execution_options(yield_per=BATCH_ROWS).execute(_statement(query, cursor))
        names = list(result.keys())
        check_width(path.name, len(names))
        if cursor and cursor["column"] not in (None, *names):
            raise InvalidInput(f"The query has no column {cursor['column']!r} to serve as the cursor.")
        schema = pa.schema([(name, pa.string()) for name in names])
        with pq.ParquetWriter(path, schema) as writer:
            for batch in result.partitions(BATCH_ROWS):
                columns = list(zip(*batch, strict=True))
                writer.write_table(pa.table([list(map(_text, column)) for column in columns], schema=schema))
                if cursor and not cursor["column"] and not rows:
                    cursor = Cursor(column=_growing_column(names, columns), value=None, is_time=False)
                if cursor and cursor["column"]:
                    cursor = _advanced(cursor, columns[names.index(cursor["column"])])
                rows += len(batch)
    return path, rows, cursor


@contextmanager
def _reading(location: Location) -> Iterator[sa.Connection]:
    """Yield a connection on which the database refuses to write."""
    parts, driver = location.parts, DATABASES[location.scheme]
    name, options = unquote(parts.path[1:]), dict(parse_qsl(parts.query))
    if driver == "sqlite":
        url = sa.URL.create(driver, database=f"file:{quote(name)}", query={"mode": "ro", "uri": "true"})
    else:
        user, password = (part and unquote(part) for part in (parts.username, parts.password))
        options.setdefault("connect_timeout", str(CONNECT_SECONDS))
        url = sa.URL.create(driver, user, password, parts.hostname, location.port, name or None, options)
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        if driver != "sqlite":
            connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        if driver.startswith("mysql"):  # which gives a TIMESTAMP in the session's zone, and does not name it
            connection.exec_driver_sql("SET time_zone = '+00:00'")
        yield connection


def _statement(query: str, cursor: Cursor | None) -> sa.Executable:
    """Rows at the cursor are read again, since more may have joined them."""
    statement = sa.text(query.strip().rstrip(";").replace(":", r"\:") + "\n")
    if not cursor or not cursor["column"] or cursor["value"] is None:
        return statement
    column: sa.ColumnClause[Any] = sa.column(sa.quoted_name(cursor["column"], quote=True))
    is_new = (column >= sa.literal(_value(cursor), sa.types.NullType())) | column.is_(None)
    return sa.select(sa.text("*")).select_from(statement.columns().subquery("source")).where(is_new)


def _growing_column(names: list[str], columns: list[tuple[Any, ...]]) -> str | None:
    """Choose a time of change, or else a log's serial number, or else its time."""
    finder = ColumnFinder(Table("", "", names), ImportOptions())
    found = finder.named(*CHANGE_TIMES)
    if finder.is_log():
        if not any(map(finder.has, ("timestamp", "order_id", "event_id"))):
            return None  # only their number in the whole table tells a repeat purchase from the first
        found += [
            place
            for place in finder.named("id", "eventid")
            if all(type(value) is int for value in columns[place])
            and len({*columns[place]}) == len(columns[place])
        ]
        found += finder.candidates("timestamp")
    return next((names[place] for place in found if all(map(_sorts, columns[place]))), None)


def _sorts(value: object) -> bool:
    """Say whether the database orders such values by time. It does not for `01/02/2024`."""
    return (
        bool(re.match(r"\d{4}-\d\d-\d\d", value))
        if isinstance(value, str)
        else isinstance(value, int | float | Decimal | date | None)
    )


def _advanced(cursor: Cursor, values: Sequence[Any]) -> Cursor:
    if not all(map(_sorts, values)):
        raise InvalidInput(f"The cursor {cursor['column']!r} must hold numbers, or times that sort.")
    # MySQL gives its zero date as text, among times.
    known = [v for v in (*values, _value(cursor)) if v is not None and not str(v).startswith("0000-")]
    is_serial = str(cursor["column"]).lower().endswith("id")
    highest = next(
        (value for value in sorted(known, reverse=True) if is_serial or not _is_future(value)), None
    )
    if isinstance(highest, date):
        return Cursor(column=cursor["column"], value=highest.isoformat(), is_time=True)
    return Cursor(
        column=cursor["column"],
        value=int(highest) if isinstance(highest, Decimal) else highest,
        is_time=False,
    )


def _is_future(value: Any) -> bool:
    """One mistyped year must not hide every row until then."""
    with suppress(ValueError):
        return unix_seconds(_text(value)) > time.time() + ZONE_SECONDS
    return False


def _value(cursor: Cursor) -> Any:
    if cursor["is_time"] and isinstance(text := cursor["value"], str):
        return (datetime if "T" in text else date).fromisoformat(text)
    return cursor["value"]


def _text(value: object) -> str | None:
    match value:
        case None | str():
            return value
        case bool() | list() | dict():
            return json.dumps(value, ensure_ascii=False, default=str)
        case float() | Decimal():  # the id 17850.0 is 17850, and NaN is a gap
            return re.sub(r"\.0+$|(?i:^nan$)", "", str(value) if isinstance(value, float) else f"{value:f}")
        case date():
            return value.isoformat()
        case bytes():
            with suppress(UnicodeError):
                if (text := value.decode()).isprintable():
                    return text
            return str(value[0]) if len(value) == 1 else value.hex()  # a BIT(1), or a binary id
    return str(value)
