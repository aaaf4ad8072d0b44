"""Storing, reading, moving and deleting events."""

import hashlib
import os
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from ..records import Event
from . import changes
from .database import Database, bulk_insert, chunks
from .imports import hidden
from .tables import event_is_visible, events, users

FIELDS = ("user_id", "item_id", "type", "rating", "value", "timestamp", "order_id", "event_id")


class StoredUser(NamedTuple):
    """What a model may know of a user."""

    events: list[tuple[str, float | None, float | None, str | None]]  # item_id, rating, timestamp, type
    attributes: dict[str, Any]


def identity_of(event_id: str) -> bytes:
    return hashlib.sha256(f"id:{event_id}".encode()).digest()[:16]


def _fresh_identity(timestamp: float) -> bytes:
    """Lets an export be imported again without doubling. The hour keeps the index's writes together."""
    return (int(timestamp // 3600) % 2**32).to_bytes(4) + os.urandom(12)


def add(database: Database, batches: Sequence[Sequence[Event]]) -> list[int]:
    """Store the batches in one transaction, and return how many events of each were new."""
    now = time.time()
    identities = {e.event_id: identity_of(e.event_id) for batch in batches for e in batch if e.event_id}
    with database.write() as (connection, revision):
        taken = hidden.taken_identities(connection, revision, events, list(identities.values()))
        rows: list[tuple[Any, ...]] = []
        counts = []
        for batch in batches:
            before = len(rows)
            for e in batch:
                at = now if e.timestamp is None else e.timestamp
                identity = identities[e.event_id] if e.event_id else _fresh_identity(at)
                if identity in taken:
                    continue
                taken.add(identity)
                rows.append(
                    (e.user_id, e.item_id, e.type, e.rating, e.value, at, e.order_id, e.event_id, identity)
                )
            counts.append(len(rows) - before)
        bulk_insert(connection, events, (*FIELDS, "identity"), rows)
        changes.record(connection, revision, "user", Counter(row[0] for row in rows))
        changes.record(connection, revision, "item", Counter(row[1] for row in rows))
    return counts


_WANTED: sa.BindParameter[Sequence[str]] = sa.bindparam("user_ids", expanding=True)
_HISTORIES = (
    sa.select(events.c.user_id, events.c.item_id, events.c.rating, events.c.timestamp, events.c.type)
    .where(events.c.user_id.in_(_WANTED), event_is_visible)
    .order_by(events.c.user_id, events.c.id)
)
_ATTRIBUTES = sa.select(users.c.user_id, users.c.attributes).where(users.c.user_id.in_(_WANTED))


def load_users(database: Database, user_ids: Sequence[str]) -> list[StoredUser]:
    """Each user's events, in stored order, and attributes. An unknown user has neither."""
    histories = defaultdict(list)
    attributes: dict[str, dict[str, Any]] = {}
    with database.connect() as connection:
        for chunk in chunks(user_ids):
            for row in connection.execute(_HISTORIES, {"user_ids": chunk}).all():
                histories[row[0]].append(row[1:])
            attributes.update(connection.execute(_ATTRIBUTES, {"user_ids": chunk}).all())
    return [StoredUser(histories[user_id], attributes.get(user_id, {})) for user_id in user_ids]


def newest_first(database: Database, user_id: str, limit: int, offset: int) -> list[dict[str, Any]]:
    query = (
        sa.select(*events.c[FIELDS])
        .where(events.c.user_id == user_id, event_is_visible)
        .order_by(events.c.timestamp.desc().nulls_last(), events.c.id.desc())
    )
    with database.connect() as connection:
        return [dict(row) for row in connection.execute(query.limit(limit).offset(offset)).mappings()]


def delete(database: Database, user_id: str, **matching: str) -> int:
    """Delete a user's events, or those whose fields have the given values, and return how many."""
    with database.write() as (connection, revision):
        return erase(connection, revision, user_id, **matching)


def erase(connection: sa.Connection, revision: int, user_id: str, **matching: str) -> int:
    chosen = sa.and_(events.c.user_id == user_id, *(events.c[name] == v for name, v in matching.items()))
    per_item = Counter(connection.scalars(sa.select(events.c.item_id).where(chosen, event_is_visible)))
    blank = dict.fromkeys((*FIELDS, "import_id"))
    connection.execute(sa.update(events).where(chosen, event_is_visible).values(blank))
    if per_item:
        changes.record(connection, revision, "user", {user_id: -per_item.total()})
        changes.record(connection, revision, "item", {item_id: -n for item_id, n in per_item.items()})
    return per_item.total()


def merge(database: Database, source_id: str, target_id: str) -> int:
    """Give one user's events to another, and return how many moved."""
    move = sa.update(events).where(events.c.user_id == source_id, event_is_visible).values(user_id=target_id)
    with database.write() as (connection, revision):
        if moved := connection.execute(move).rowcount:
            changes.record(connection, revision, "user", {source_id: -moved, target_id: moved})
        return moved
