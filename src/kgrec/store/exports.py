"""Reads every row of one kind, at one revision."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from . import tables
from .bulk import pages
from .database import Database

VISIBLE = {
    "events": tables.event_is_visible,
    "triples": tables.triple_is_visible,
    "items": ~tables.items.c.deleted,
    "users": ~tables.users.c.deleted,
}


def rows(database: Database, table: sa.Table, names: Sequence[str]) -> Iterator[Sequence[Any]]:
    """Yield a table's visible rows in the order of its primary key, with JSON as text."""
    (key,) = table.primary_key
    columns = [sa.cast(c, sa.Text) if isinstance(c.type, sa.JSON) else c for c in table.c[tuple(names)]]
    query = sa.select(key.label("position"), *columns).where(VISIBLE[table.name])
    with database.read() as connection:
        for page in pages(connection, query):
            yield from (row[1:] for row in page)
