"""Reads every row of one kind, at one revision."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from . import tables
from .bulk import as_stored, pages
from .database import Database

# Its events alone would bring a deleted item back in another home, so it is exported as out of stock.
_AVAILABLE = tables.items.c.available & ~tables.items.c.deleted
_HAS_EVENTS = sa.exists().where(
    tables.changes.c.kind == "item",
    tables.changes.c.key == tables.items.c.item_id,
    tables.changes.c.events > 0,
)
VISIBLE = {
    "events": tables.event_is_visible,
    "triples": tables.triple_is_visible,
    "items": ~tables.items.c.deleted | _HAS_EVENTS,
    "users": ~tables.users.c.deleted,
}


def rows(database: Database, table: sa.Table, names: Sequence[str]) -> Iterator[Sequence[Any]]:
    """Yield a table's visible rows in the order of its primary key, with JSON as text."""
    (key,) = table.primary_key
    columns = [_AVAILABLE if name == "available" else as_stored(table.c[name]) for name in names]
    query = sa.select(key.label("position"), *columns).where(VISIBLE[table.name])
    with database.read() as connection:
        for page in pages(connection, query):
            yield from (row[1:] for row in page)
