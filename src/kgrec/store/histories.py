"""Reads single users as arrays, for serving."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from kgrec.data.history import NO_EVENTS, Events, in_time_order

from .codes import Codes
from .database import Database, chunks
from .tables import changes, event_is_visible, event_type, events, users

PAGE = 2_000  # rows that are handled without letting another thread run


class StoredUser(NamedTuple):
    """What a model may know of a user. The events' items and types are positions in the two lists."""

    events: Events
    item_ids: list[str]
    type_names: list[str | None]
    attributes: dict[str, Any]


_WANTED: sa.BindParameter[Sequence[str]] = sa.bindparam("user_ids", expanding=True)
_SMALLEST_FIRST = (
    sa.select(changes.c.key, changes.c.events, users.c.attributes)
    .outerjoin(users, users.c.user_id == changes.c.key)
    .where(changes.c.kind == "user", changes.c.key.in_(_WANTED))
    .order_by(changes.c.events)
)
_EVENTS = (
    sa.select(*events.c["user_id", "item_id", "rating", "timestamp"], event_type)
    .where(events.c.user_id.in_(_WANTED), event_is_visible)
    .order_by(events.c.user_id, events.c.id)
)


def load_users(
    database: Database, user_ids: Sequence[str], most_events: float = math.inf
) -> dict[str, StoredUser]:
    """An unknown user is empty. The longest histories are left out, if they would pass `most_events`."""
    found = {user_id: StoredUser(NO_EVENTS, [], [], {}) for user_id in user_ids}
    with database.connect() as connection:
        for chunk in chunks(list(found)):
            chosen = []
            for user_id, count, attributes in connection.execute(_SMALLEST_FIRST, {"user_ids": chunk}).all():
                if (most_events := most_events - count) < 0:
                    del found[user_id]
                else:
                    found[user_id] = StoredUser(NO_EVENTS, [], [], attributes or {})
                    chosen.append(user_id)
            if chosen:
                pages = connection.execute(_EVENTS, {"user_ids": chosen}).partitions(PAGE)
                for user_id, rows in groupby(chain.from_iterable(pages), itemgetter(0)):
                    found[user_id] = _as_arrays(rows, found[user_id].attributes)
    return found


def _as_arrays(rows: Iterator[Sequence[Any]], attributes: dict[str, Any]) -> StoredUser:
    items, types, pages = Codes(), Codes(), []
    while page := list(islice(rows, PAGE)):
        _, ids, ratings, timestamps, names = zip(*page, strict=True)
        numbers = np.array(ratings, np.float32), np.array(timestamps, np.float64)
        pages.append((items.encode(ids), *numbers, types.encode(names)))
    stored = Events(*map(np.concatenate, zip(*pages, strict=True)))
    item_ids, type_names = list(items), list(types)
    return StoredUser(in_time_order(stored, item_ids, type_names)[0], item_ids, type_names, attributes)
