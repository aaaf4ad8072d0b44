"""Bounded reads of the stored graph."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from .database import Database
from .tables import changes, existing, items, triple_is_visible, triples

MOST_ARMS = 100  # in each direction
MOST_PEERS = 40
ENDS = {True: (triples.c.head, triples.c.tail), False: (triples.c.tail, triples.c.head)}


class Arm(NamedTuple):
    """One of an item's triples, and who else has the same relation to the same entity."""

    relation: str
    entity: str
    outgoing: bool  # the item is the head
    peers: list[str]


def arms_of(database: Database, item_id: str, among: Sequence[str] | None = None) -> list[Arm]:
    """With `among`, only those ids can be peers."""

    def arms(outgoing: bool) -> Iterator[Arm]:
        near, far = ENDS[outgoing]
        own = sa.select(triples.c.relation, far).where(near == item_id, far != item_id, triple_is_visible)
        peers = sa.select(near).where(
            far == sa.bindparam("entity"),
            triples.c.relation == sa.bindparam("name"),
            near != item_id,
            sa.true() if among is None else near.in_(among),
            triple_is_visible,
        )
        peers = peers.limit(MOST_PEERS)
        for relation, entity in connection.execute(own.order_by(triples.c.id).limit(MOST_ARMS)).all():
            found = connection.scalars(peers, {"entity": entity, "name": relation})
            yield Arm(relation, entity, outgoing, list(found))

    with database.read() as connection:
        return [*arms(outgoing=True), *arms(outgoing=False)]


def count_items_in_graph(database: Database) -> int:
    """The items that have an attribute or a triple."""
    in_a_triple = (sa.exists().where(end == changes.c.key, triple_is_visible) for end in ENDS[True])
    query = existing("item", sa.func.count()).where(
        sa.or_(sa.cast(items.c.attributes, sa.Text) != "{}", *in_a_triple)
    )
    with database.connect() as connection:
        return connection.execute(query).scalar_one()
