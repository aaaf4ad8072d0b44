"""How much is stored."""

from typing import NamedTuple

import sqlalchemy as sa

from .changes import Kind
from .database import Database
from .tables import changes, item_exists, items, triple_is_visible, triples, user_exists, users


class Counts(NamedTuple):
    events: int
    users: int
    items: int
    triples: int


def read(database: Database) -> Counts:
    def total(kind: Kind, key: sa.Column[str], exists: sa.ColumnElement[bool]) -> int:
        known = changes.outerjoin(key.table, key == changes.c.key)
        query = sa.select(sa.func.count()).select_from(known).where(changes.c.kind == kind, exists)
        return connection.execute(query).scalar_one()

    with database.read() as connection:
        return Counts(
            events=event_count(connection),
            users=total("user", users.c.user_id, user_exists),
            items=total("item", items.c.item_id, item_exists),
            triples=connection.execute(
                sa.select(sa.func.count()).select_from(triples).where(triple_is_visible)
            ).scalar_one(),
        )


def event_count(connection: sa.Connection) -> int:
    return int(
        connection.scalar(sa.select(sa.func.sum(changes.c.events)).where(changes.c.kind == "item")) or 0
    )
