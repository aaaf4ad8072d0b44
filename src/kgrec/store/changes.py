"""The change log, from which every process learns what others have written."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from kgrec.data.catalogue import ItemState

from . import deletions, journal
from .database import INSERTS, Database, chunks
from .journal import Kind as Kind
from .tables import changes, items, state, versions


class Head(NamedTuple):
    """The database stands at this revision, with this active version."""

    revision: int
    stamp: int
    version: int | None
    checksum: str | None


HEAD = sa.select(*state.c["revision", "stamp", "active_version"], versions.c.checksum).outerjoin(
    versions, versions.c.version == state.c.active_version
)
_IS_NEWER = changes.c.revision > sa.bindparam("since")
CHANGED_USERS = sa.select(changes.c.key, changes.c.revision).where(changes.c.kind == "user", _IS_NEWER)
_ITEMS = (
    sa.select(
        changes.c.key,
        changes.c.events,
        items.c.title,
        sa.cast(items.c.attributes, sa.Text),
        sa.cast(items.c.metadata, sa.Text),
        items.c.available,
        items.c.group_id,
        items.c.deleted,
    )
    .outerjoin(items, items.c.item_id == changes.c.key)
    .where(changes.c.kind == "item")
)
CHANGED_ITEMS = _ITEMS.where(_IS_NEWER)
NAMED_ITEMS = _ITEMS.where(changes.c.key.in_(sa.bindparam("keys", expanding=True)))


def record(connection: sa.Connection, revision: int, kind: Kind, added_events: Mapping[str, int]) -> None:
    """Note that these users or items changed, and by how many events (0 for an edit)."""
    if added_events:
        given = {"of_kind": kind, "at_revision": revision, "added": added_events}
        connection.execute(_record_from_json(connection.dialect.name), given)
        journal.note(connection, kind, added_events)


def record_rows(connection: sa.Connection, rows: sa.Select[*tuple[Any, ...]]) -> None:
    """Do as `record` does for a query's rows of (kind, key, revision, added events)."""
    connection.execute(_record(connection.dialect.name, rows))
    journal.omit(connection)


def _record(dialect: str, rows: sa.Select[*tuple[Any, ...]]) -> sa.Insert:
    statement = INSERTS[dialect](changes).from_select(changes.c.keys(), rows)
    update = {"revision": statement.excluded.revision, "events": changes.c.events + statement.excluded.events}
    return statement.on_conflict_do_update(index_elements=["kind", "key"], set_=update)


@cache
def _record_from_json(dialect: str) -> sa.Insert:
    """Build once, and for any number of keys, the statement that every write runs."""
    entries_of = sa.func.json_each if dialect == "sqlite" else sa.func.json_each_text
    added = entries_of(sa.bindparam("added", type_=sa.JSON)).table_valued("key", "value")
    count = sa.cast(added.c.value, sa.BigInteger)
    rows: sa.Select[*tuple[Any, ...]] = sa.select(
        sa.bindparam("of_kind"), added.c.key, sa.bindparam("at_revision"), count
    )
    return _record(dialect, rows.order_by(added.c.key))  # in the order of the index


def head(database: Database) -> Head:
    with database.connect() as connection:
        return Head._make(connection.execute(HEAD).one())


class Update(NamedTuple):
    """This is what has changed since a reader's revision."""

    head: Head
    stamp_then: int | None  # that revision's stamp, or None if the database cannot tell
    users: Sequence[tuple[str, int]] = ()  # each with a revision that changed them
    items: Sequence[ItemState] = ()
    erased: Sequence[tuple[bytes, int]] = ()  # digests of users' ids, each with the revision that erased them


def update_since(database: Database, since: int) -> Update:
    with database.connect() as connection:
        now = Head._make(connection.execute(HEAD).one())
        if now.revision <= since:
            return Update(now, now.stamp)
        entries = journal.between(connection, since, now.revision)
        stamp = entries[0].previous_stamp if entries and entries[0].revision == since + 1 else None
        listed = {entry.revision: entry.touched for entry in entries if entry.touched}
        if len(listed) == now.revision - since:
            users = {key: revision for revision, touched in listed.items() for key in touched["user"]}
            keys = sorted({key for touched in listed.values() for key in touched["item"]})
            rows = (row for chunk in chunks(keys) for row in connection.execute(NAMED_ITEMS, {"keys": chunk}))
            erased = [
                (bytes.fromhex(d), at) for at, touched in listed.items() for d in touched.get("erased", ())
            ]
            return Update(now, stamp, list(users.items()), [ItemState(*row) for row in rows], erased)
        erased = list(deletions.revisions(connection, "user", since).items())
    return Update(now, stamp, changed_users(database, since), list(changed_items(database, since)), erased)


def changed_users(database: Database, since: int) -> list[tuple[str, int]]:
    """Return each user who changed after a revision, with the revision that last changed them."""
    with database.connect() as connection:
        return [(key, revision) for key, revision in connection.execute(CHANGED_USERS, {"since": since})]


def changed_items(database: Database, since: int) -> Iterator[ItemState]:
    with database.connect() as connection:
        yield from map(ItemState._make, connection.execute(CHANGED_ITEMS, {"since": since}))
