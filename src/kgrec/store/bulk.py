"""Reads and appends many rows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import sqlalchemy as sa

Row = Sequence[Any]

PAGE = 50_000
ROWS_PER_STATEMENT = 200


def as_stored(column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    """Return the column, with JSON as text, which spares parsing it."""
    return sa.cast(column, sa.Text) if isinstance(column.type, sa.JSON) else column


def pages(connection: sa.Connection, query: sa.Select[*tuple[Any, ...]]) -> Iterator[Sequence[Row]]:
    """Yield a query's rows a page at a time, in the order of its first column, which must be unique."""
    key = query.selected_columns[0]
    query = first_page = query.order_by(key).limit(PAGE)
    while page := connection.execute(query).all():
        yield page
        query = first_page.where(key > page[-1][0])


def bulk_insert(
    connection: sa.Connection, table: sa.Table, columns: Sequence[str], rows: Iterable[Row]
) -> None:
    """Append rows by the driver's fastest route. Call it in a transaction, which a failure must roll back."""
    quote = connection.dialect.identifier_preparer.quote
    target = f"{quote(table.name)} ({', '.join(map(quote, columns))})"
    driver, errors = connection.connection.driver_connection, connection.dialect.loaded_dbapi.Error
    try:
        (_insert if connection.dialect.name == "sqlite" else _copy)(driver, target, rows)
    except errors as error:
        raise sa.exc.DBAPIError.instance(None, None, error, errors) from error


def _insert(driver: Any, target: str, rows: Iterable[Row]) -> None:
    """Many rows in each statement take half the time, if FAIL spares SQLite a journal for each."""
    rows = iter(rows)
    while piece := list(islice(rows, ROWS_PER_STATEMENT)):
        statement, one_row = f"INSERT OR FAIL INTO {target} VALUES ", f"({','.join('?' * len(piece[0]))})"
        if len(piece) == ROWS_PER_STATEMENT:
            driver.execute(statement + ",".join([one_row] * len(piece)), tuple(chain.from_iterable(piece)))
        else:  # each other length would have to be compiled
            driver.executemany(statement + one_row, piece)


def _copy(driver: Any, target: str, rows: Iterable[Row]) -> None:
    with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
