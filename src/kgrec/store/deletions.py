"""What is remembered of deleted users and items, so that an old file cannot bring them back.

A deletion is stored under a keyed digest of the id. Its traces are keyed digests of what went with it:
each event, and each value of the record. Stored digests outlive releases, so they may never change.
"""

import hashlib
import math
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from kgrec.data.facts import as_text

from . import journal, tables
from .database import chunks, insert
from .journal import Kind
from .tables import changes, deletions, existing

DIGEST_BYTES = 16
ZONE_SECONDS = 14 * 3600  # how far ahead of UTC a file's local times can be


class Digests:
    """This makes digests under the database's own key."""

    def __init__(self, connection: sa.Connection) -> None:
        query = sa.select(tables.keys.c.secret).where(tables.keys.c.role == "digest")
        self._key = connection.execute(query).scalar_one().encode()

    def of_id(self, key: str) -> bytes:
        return hashlib.blake2s(key.encode(), key=self._key, digest_size=DIGEST_BYTES).digest()

    def of_value(self, value: object) -> bytes:
        """The field's name is left out, since a file may have the value under another."""
        return self.of_id(f"\x1f{as_text(value).casefold()}")

    def of_event(self, item_id: str, timestamp: float | None) -> bytes:
        return self.of_id(f"{item_id}\x1f{'' if timestamp is None else math.floor(timestamp)}")


@dataclass(frozen=True)
class Deletion:
    """This decides which of a file's rows about one deleted user or item an import may store."""

    digests: Digests
    revision: int
    deleted_at: float
    traces: set[bytes]
    knows_record: bool  # false if it was deleted before traces were kept
    is_back: bool

    def had(self, value: object) -> bool:
        return any(self.digests.of_value(part) in self.traces for part in plain_values(value))

    def admits_event(self, item_id: str, timestamp: float | None) -> bool:
        """An event from after the deletion brings a user back, as it does over HTTP."""
        is_new = self.deleted_at + ZONE_SECONDS < (timestamp or 0) < time.time() + ZONE_SECONDS
        return (self.is_back or is_new) and self.digests.of_event(item_id, timestamp) not in self.traces

    def admitted_of_user(self, fields: Mapping[str, Any]) -> dict[str, Any] | None:
        """Return the fields that hold no erased value, or None if the row is to be skipped."""
        if not (self.is_back and self.knows_record):
            return None
        return {field: value for field, value in fields.items() if not self.had(value)}

    def admitted_of_item(self, fields: Mapping[str, Any]) -> dict[str, Any] | None:
        """A row puts an item back if it has a title or an attribute that the item never had."""
        described = [
            value for name, value in fields.items() if name.partition(".")[0] in ("title", "attributes")
        ]
        is_new = self.knows_record and not all(map(self.had, plain_values(described)))
        return dict(fields) if self.is_back or is_new else None


def plain_values(value: object) -> Iterator[object]:
    """Yield the texts, numbers and booleans in any JSON, without the blank ones."""
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from plain_values(part)
    elif value is not None and value != "":
        yield value


def record(
    connection: sa.Connection,
    revision: int,
    kind: Kind,
    key: str,
    values: Iterable[object],
    events: Iterable[tuple[str, float | None]] = (),
) -> None:
    """Note a deletion, with the traces of any earlier one. Each event is an item's id and a time."""
    digests = Digests(connection)
    digest = digests.of_id(key)
    earlier = sa.select(deletions.c.traces).where(deletions.c.kind == kind, deletions.c.digest == digest)
    traces = _unpacked(connection.scalar(earlier) or b"")
    traces.update(map(digests.of_value, values), (digests.of_event(*event) for event in events))
    now = {"revision": revision, "deleted_at": time.time(), "traces": b"".join(sorted(traces))}
    new = insert(connection, deletions).values(kind=kind, digest=digest, knows_record=True, **now)
    connection.execute(new.on_conflict_do_update(index_elements=["kind", "digest"], set_=now))
    if kind == "user":
        journal.note(connection, "erased", [digest.hex()])


def find(connection: sa.Connection, kind: Kind, keys: Iterable[str], since: int = -1) -> dict[str, Deletion]:
    """Return the deletions of those ids that were deleted after a revision. With none, `keys` is not read."""
    if not (stored := revisions(connection, kind, since)):
        return {}
    digests = Digests(connection)
    wanted = {digest: key for key in keys if (digest := digests.of_id(key)) in stored}
    found = {}
    for chunk in chunks(list(wanted)):
        named = changes.c.key.in_([wanted[digest] for digest in chunk])
        back = set(connection.scalars(existing(kind, changes.c.key).where(named)))
        query = sa.select(deletions).where(deletions.c.kind == kind, deletions.c.digest.in_(chunk))
        for row in connection.execute(query):
            key, traces = wanted[row.digest], _unpacked(row.traces)
            found[key] = Deletion(
                digests, row.revision, row.deleted_at, traces, row.knows_record, key in back
            )
    return found


def revisions(connection: sa.Connection, kind: Kind, since: int) -> dict[bytes, int]:
    """Return the digest of each id that was deleted after a revision, with the revision that deleted it."""
    query = sa.select(deletions.c.digest, deletions.c.revision)
    return dict(connection.execute(query.where(deletions.c.kind == kind, deletions.c.revision > since)).all())


def traces_of_users(connection: sa.Connection, since: int) -> set[bytes]:
    """Return the traces of all users who were deleted after a revision."""
    query = sa.select(deletions.c.traces).where(deletions.c.kind == "user", deletions.c.revision > since)
    return _unpacked(b"".join(connection.scalars(query)))


def _unpacked(traces: bytes) -> set[bytes]:
    return {traces[start : start + DIGEST_BYTES] for start in range(0, len(traces), DIGEST_BYTES)}
