"""Reads every row of one kind, at one revision."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from . import tables
from .database import Database

PAGE = 50_000

VISIBLE = {
    "events": tables.event_is_visible,
    "triples": tables.triple_is_visible,
    "items": ~tables.items.c.deleted,
    "users": ~tables.users.c.deleted,
}


def rows(database: Database, table: sa.Table, names: Sequence[str]) -> Iterator[Sequence[Any]]:
    """In the order of the primary key. JSON comes as text."""
    (key,) = table.primary_key
    columns = [sa.cast(c, sa.Text) if isinstance(c.type, sa.JSON) else c for c in table.c[tuple(names)]]
    query = first_page = (
        sa.select(key.label("position"), *columns).where(VISIBLE[table.name]).order_by(key).limit(PAGE)
    )
    with database.read() as connection:
        while page := connection.execute(query).all():
            yield from (row[1:] for row in page)
            query = first_page.where(key > page[-1][0])
