"""Bounded reads of the stored graph."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa

from kgrec.data.facts import MOST_PEERS, Arm

from .database import Database
from .tables import changes, existing, items, triple_is_visible, triples

MOST_ARMS = 100  # in each direction
BETWEEN_IDS = "\x1f"  # which no id may hold
ENDS = {True: (triples.c.head, triples.c.tail), False: (triples.c.tail, triples.c.head)}


def arms_of(database: Database, item_id: str, among: Sequence[str] | None = None) -> list[Arm]:
    """Return an item's triples, each with the items that share it. `among` limits those to some ids."""
    given = {"item_id": item_id, "among": among}
    with database.read() as connection:
        return [
            Arm(relation, entity, outgoing, peers.split(BETWEEN_IDS) if peers else [])
            for outgoing in ENDS
            for relation, entity, peers in connection.execute(_arms(outgoing, among is not None), given)
        ]


@cache
def _arms(outgoing: bool, is_among: bool) -> sa.Select[*tuple[Any, ...]]:
    (near, far), item_id = ENDS[outgoing], sa.bindparam("item_id", type_=sa.Text)
    own = (
        sa.select(triples.c.id, triples.c.relation, far.label("entity"))
        .where(near == item_id, far != item_id, triple_is_visible)
        .order_by(triples.c.id)
        .limit(MOST_ARMS)
        .subquery()
    )
    peers = (
        sa.select(near.label("peer"))
        .where(far == own.c.entity, triples.c.relation == own.c.relation, near != item_id, triple_is_visible)
        .where(near.in_(sa.bindparam("among", expanding=True)) if is_among else sa.true())
        .limit(MOST_PEERS)
        .correlate(own)
        .subquery()
    )
    joined = sa.select(sa.func.aggregate_strings(peers.c.peer, BETWEEN_IDS)).scalar_subquery()
    return sa.select(own.c.relation, own.c.entity, joined).order_by(own.c.id)


def count_items_in_graph(database: Database) -> int:
    """Count the items that have an attribute or a triple."""
    in_a_triple = (sa.exists().where(end == changes.c.key, triple_is_visible) for end in ENDS[True])
    query = existing("item", sa.func.count()).where(
        sa.or_(sa.cast(items.c.attributes, sa.Text) != "{}", *in_a_triple)
    )
    with database.connect() as connection:
        return connection.execute(query).scalar_one()
