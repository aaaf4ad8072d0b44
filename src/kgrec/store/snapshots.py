"""Reads everything that training needs, at one revision."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from kgrec.data.history import Events, Log, in_time_order
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Array, offsets_of

from . import bulk
from .codes import Codes
from .database import Database
from .tables import event_is_visible, event_type, events, items, state, triple_is_visible, triples, users


def read(database: Database) -> Snapshot:
    with database.read() as connection:
        revision = connection.execute(sa.select(state.c.revision)).scalar_one()
        item_attributes = _attributes(connection, items.c.item_id)
        titled = sa.select(items.c.item_id, items.c.title).where(~items.c.deleted, items.c.title.is_not(None))
        item_titles = dict(connection.execute(titled).all())
        user_attributes = {key: a for key, a in _attributes(connection, users.c.user_id).items() if a}
        facts = (
            sa.select(*triples.c["head", "relation", "tail"]).where(triple_is_visible).order_by(triples.c.id)
        )
        all_triples = [(head, relation, tail) for head, relation, tail in connection.execute(facts)]
        user_codes, item_codes = Codes(user_attributes), Codes()
        type_codes, order_codes = Codes([None]), Codes([None])
        pages = [
            (
                np.array(serials, np.int64),
                user_codes.encode(user_ids),
                item_codes.encode(item_ids),
                type_codes.encode(types),
                order_codes.encode(order_ids),
                np.array(ratings, np.float32),
                np.array(timestamps, np.float64),
            )
            for serials, user_ids, item_ids, types, order_ids, ratings, timestamps in _event_pages(connection)
        ]
    columns: list[Array] = [np.concatenate(column) for column in zip(*pages, strict=True)]
    serials, user_rows, item_rows, types, orders, ratings, timestamps = columns
    user_ids, user_position = user_codes.in_sorted_order()
    item_ids, item_position = item_codes.in_sorted_order()
    user_rows = user_position[user_rows]
    stored = Events(item_position[item_rows], ratings, timestamps, types)
    in_order, order = in_time_order(stored, item_ids, list(type_codes), user_rows)
    log = Log(offsets_of(np.bincount(user_rows, minlength=len(user_ids))), in_order)
    return Snapshot(
        user_ids=user_ids,
        item_ids=item_ids,
        log=log,
        serials=serials[order],
        orders=orders[order],
        type_names=list(type_codes),
        item_attributes=item_attributes,
        user_attributes=user_attributes,
        item_titles=item_titles,
        triples=all_triples,
        revision=revision,
    )


def type_names(database: Database) -> list[str]:
    """Return every type that a stored event has. It scans the events."""
    query = sa.select(events.c.type).where(events.c.type.is_not(None), event_is_visible).distinct()
    with database.connect() as connection:
        return sorted(connection.scalars(query))


def _attributes(connection: sa.Connection, key: sa.Column[str]) -> dict[str, dict[str, Any]]:
    table = key.table
    return dict(
        connection.execute(sa.select(key, table.c.attributes).where(~table.c.deleted).order_by(key)).all()
    )


def _event_pages(connection: sa.Connection) -> Iterator[list[Sequence[Any]]]:
    """Columns of events, in stored order."""
    columns = *events.c["id", "user_id", "item_id"], event_type, *events.c["order_id", "rating", "timestamp"]
    yield [()] * len(columns)  # gives an empty log its columns
    for rows in bulk.pages(connection, sa.select(*columns).where(event_is_visible)):
        yield list(zip(*rows, strict=True))
