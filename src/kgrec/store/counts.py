"""How much is stored."""

from typing import NamedTuple

import sqlalchemy as sa

from .database import Database
from .tables import changes, existing, triple_is_visible, triples


class Counts(NamedTuple):
    events: int
    users: int
    items: int
    triples: int


def read(database: Database) -> Counts:
    queries = (
        existing("user", sa.func.count()),
        existing("item", sa.func.count()),
        sa.select(sa.func.count()).select_from(triples).where(triple_is_visible),
    )
    with database.read() as connection:
        return Counts(event_count(connection), *(connection.execute(query).scalar_one() for query in queries))


def event_count(connection: sa.Connection) -> int:
    return int(
        connection.scalar(sa.select(sa.func.sum(changes.c.events)).where(changes.c.kind == "item")) or 0
    )
