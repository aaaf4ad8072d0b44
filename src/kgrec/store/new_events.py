"""Counts the events that came after a given one, by item, type and rating, and reads the latest of them."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from .database import chunks
from .tables import changes, event_is_visible, event_type, events, versions

MOST_DATED = 200_000


class Group(NamedTuple):
    item_id: str
    type: str | None
    rating: float | None
    events: int
    last_event: int
    last_time: float | None


class Dated(NamedTuple):
    user_id: str
    item_id: str
    type: str | None
    rating: float | None
    time: float


_KEY = events.c.item_id, event_type, events.c.rating
_GROUPS = (
    sa.select(*_KEY, sa.func.count(), sa.func.max(events.c.id), sa.func.max(events.c.timestamp))
    .where(events.c.id > sa.bindparam("after"), event_is_visible)
    .group_by(*_KEY)
)
_DATED = (
    sa.select(events.c.user_id, *_KEY, events.c.timestamp)
    .where(events.c.id > sa.bindparam("after"), events.c.id <= sa.bindparam("last"), event_is_visible)
    .where(events.c.timestamp.between(sa.bindparam("since"), sa.bindparam("until")))
    .order_by(events.c.timestamp.desc(), events.c.id.desc())
    .limit(MOST_DATED)
)
_TOTALS = sa.select(changes.c.key, changes.c.events).where(changes.c.kind == "item")
_NAMED_TOTALS = _TOTALS.where(changes.c.key.in_(sa.bindparam("keys", expanding=True)))


def last_trained(connection: sa.Connection, version: int | None) -> int:
    """Return the last event that a version trained on, or 0 for no version."""
    return connection.scalar(sa.select(versions.c.last_event).where(versions.c.version == version)) or 0


def groups_after(connection: sa.Connection, event: int) -> list[Group]:
    return list(map(Group._make, connection.execute(_GROUPS, {"after": event})))


def dated(connection: sa.Connection, after: int, last: int, since: float, until: float) -> list[Dated]:
    """Return the latest events between two serials and two times, oldest first."""
    found = connection.execute(_DATED, {"after": after, "last": last, "since": since, "until": until})
    return list(map(Dated._make, found))[::-1]


def totals_of(connection: sa.Connection, item_ids: Sequence[str]) -> dict[str, int]:
    """Return how many events each of these items has."""
    found = (connection.execute(_NAMED_TOTALS, {"keys": chunk}) for chunk in chunks(item_ids))
    return {item_id: total for rows in found for item_id, total in rows}


def totals_changed_since(connection: sa.Connection, revision: int) -> dict[str, int]:
    return dict(connection.execute(_TOTALS.where(changes.c.revision > revision)).all())
