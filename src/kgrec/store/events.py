"""Storing, reading, moving and deleting events."""

import hashlib
import secrets
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from kgrec.schema.records import Event

from . import audit, changes, staging
from .bulk import bulk_insert
from .database import Database, insert
from .tables import event_is_visible, events, merges

FIELDS = ("user_id", "item_id", "type", "rating", "value", "timestamp", "order_id", "event_id")
TICK = 1e-6  # seconds
_NEWEST_FIRST = (
    sa.select(*events.c[FIELDS])
    .where(events.c.user_id == sa.bindparam("user_id"), event_is_visible)
    .order_by(events.c.timestamp.desc().nulls_last(), events.c.id.desc())
    .limit(sa.bindparam("limit"))
    .offset(sa.bindparam("offset"))
)


def identity_of(event_id: str) -> bytes:
    return hashlib.sha256(f"id:{event_id}".encode()).digest()[:16]


def add(database: Database, batches: Sequence[Sequence[Event]]) -> list[int]:
    """Store the batches in one transaction, and return how many events of each were new."""
    identities = {e.event_id: identity_of(e.event_id) for batch in batches for e in batch if e.event_id}
    with database.write() as (connection, revision):
        taken = staging.taken_identities(connection, revision, events, list(identities.values()))
        is_new = {event_id: identity not in taken for event_id, identity in identities.items()}
        new = [[e for e in batch if not e.event_id or is_new.pop(e.event_id, False)] for batch in batches]
        if columns := _columns(list(chain.from_iterable(new)), identities):
            bulk_insert(connection, events, list(columns), zip(*columns.values(), strict=True))
            changes.record(connection, revision, "user", Counter(columns["user_id"]))
            changes.record(connection, revision, "item", Counter(columns["item_id"]))
    return list(map(len, new))


def _columns(new: list[Event], identities: Mapping[str, bytes]) -> dict[str, list[Any]]:
    """Return the events' columns, but no empty one: a driver takes as long over a null as over a value."""
    now, fields = time.time(), list(map(vars, new))
    columns = {name: list(map(itemgetter(name), fields)) for name in FIELDS}
    # Events of one time have no order, so one without a time comes just after the last on its user and item.
    latest: dict[tuple[str, str], float] = {}
    for position, event in enumerate(new):
        if event.timestamp is None:
            pair = event.user_id, event.item_id
            columns["timestamp"][position] = latest[pair] = latest[pair] + TICK if pair in latest else now
    # A made-up identity lets an export be imported again. They ascend, and so share the index's pages.
    first = time.time_ns() << 64 | secrets.randbits(63)
    columns["identity"] = [
        identities[event_id] if event_id else number.to_bytes(16)
        for number, event_id in enumerate(columns["event_id"], first)
    ]
    return {name: column for name, column in columns.items() if column.count(None) < len(column)}


def newest_first(database: Database, user_id: str, limit: int, offset: int) -> list[dict[str, Any]]:
    with database.connect() as connection:
        rows = connection.execute(_NEWEST_FIRST, {"user_id": user_id, "limit": limit, "offset": offset})
        return [dict(zip(FIELDS, row, strict=True)) for row in rows.all()]


def delete(database: Database, /, user_id: str, **matching: str) -> int:
    """Delete a user's events, or those whose fields have the given values, and return how many."""
    with database.write() as (connection, revision):
        # Undoing single events is a shop's daily business, as adding them is.
        if (count := erase(connection, revision, user_id, **matching)) and not matching:
            audit.record(connection, "erased the history of", audit.user(connection, user_id))
        return count


def erase(connection: sa.Connection, revision: int, user_id: str, **matching: str) -> int:
    chosen = sa.and_(events.c.user_id == user_id, *(events.c[name] == v for name, v in matching.items()))
    per_item = Counter(connection.scalars(sa.select(events.c.item_id).where(chosen, event_is_visible)))
    blank = dict.fromkeys((*FIELDS, "import_id"))
    connection.execute(sa.update(events).where(chosen, event_is_visible).values(blank))
    if per_item:
        changes.record(connection, revision, "user", {user_id: -per_item.total()})
        changes.record(connection, revision, "item", {item_id: -n for item_id, n in per_item.items()})
    return per_item.total()


def items_and_times(connection: sa.Connection, user_id: str) -> list[tuple[str, float | None]]:
    query = sa.select(events.c.item_id, events.c.timestamp).where(
        events.c.user_id == user_id, event_is_visible
    )
    return [(item_id, timestamp) for item_id, timestamp in connection.execute(query)]


def merge(database: Database, source_id: str, target_id: str) -> int:
    """Give one user's events to another, and return how many moved."""
    move = sa.update(events).where(events.c.user_id == source_id, event_is_visible).values(user_id=target_id)
    with database.write() as (connection, revision):
        if moved := connection.execute(move).rowcount:
            changes.record(connection, revision, "user", {source_id: -moved, target_id: moved})
        link = insert(connection, merges).values(target=target_id, source=source_id)
        # It now stays, whatever becomes of an import that found it too.
        kept = {"import_id": None, "moved": None}
        connection.execute(link.on_conflict_do_update(index_elements=["target", "source"], set_=kept))
        return moved
