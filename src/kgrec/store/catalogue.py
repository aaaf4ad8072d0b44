"""Items and users: their titles, attributes and metadata."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa

from kgrec.errors import InvalidInput, NotFound
from kgrec.schema.records import Item, User

from . import audit, changes, deletions, erasures, events, tables
from .changes import Kind
from .database import INSERTS, Database, chunks

TABLES: dict[Kind, sa.Table] = {"item": tables.items, "user": tables.users}
RECORDS: dict[Kind, type[Item] | type[User]] = {"item": Item, "user": User}


def get(database: Database, kind: Kind, key: str) -> dict[str, Any]:
    """Return a record with its number of `events`. One that only events name has empty fields."""
    with database.read() as connection:
        found = _existing(connection, kind, [key])
    if key not in found:
        raise NotFound(f"There is no {kind} {key!r}.")
    return found[key]


def existing_ids(database: Database, kind: Kind, keys: Sequence[str]) -> set[str]:
    with database.connect() as connection:
        return set(_existing(connection, kind, keys))


def put(database: Database, kind: Kind, records: Sequence[Item | User]) -> None:
    """Create or replace whole records. Of two with one id, the later counts."""
    with database.write() as (connection, revision):
        save(connection, revision, kind, [record.model_dump() for record in records])


def patch_items(database: Database, patches: Sequence[Item]) -> None:
    """Change only the fields that each patch set. Attributes and metadata merge by name; null removes one."""
    with database.write() as (connection, revision):
        current = _existing(connection, "item", list({patch.item_id for patch in patches}))
        for patch in patches:
            if patch.item_id not in current:
                raise NotFound(f"There is no item {patch.item_id!r}, so nothing was changed.")
            item, given = current[patch.item_id], patch.model_dump(exclude_unset=True)
            item.pop("events", None)
            for details in given.keys() & {"attributes", "metadata"}:
                merged = item[details] | given[details]
                given[details] = {name: value for name, value in merged.items() if value is not None}
                check_size("item", patch.item_id, details, given[details])
            item.update(given)
        save(connection, revision, "item", list(current.values()))


def delete(database: Database, kind: Kind, key: str) -> None:
    """Erase a user with their events and merged visitors, or delete an item, whose events stay."""
    missing = NotFound(f"There is no {kind} {key!r}.")
    with database.write() as (connection, revision):
        exists = bool(_existing(connection, kind, [key]))
        # A user whose history was cleared or merged away no longer exists, but their id is still stored.
        user_ids = erasures.with_visitors(connection, key) if kind == "user" else []
        if not exists and not user_ids:
            raise missing
        for user_id in user_ids:
            _erase_user(connection, revision, user_id)
        if kind == "item":
            audit.record(connection, "deleted", f"item {key}")
            deletions.record(connection, revision, kind, key, _past_values(connection, kind, key))
            save(connection, revision, kind, [_blank(kind, key) | {"deleted": True}])
    if not exists:
        raise missing


def _erase_user(connection: sa.Connection, revision: int, user_id: str) -> None:
    values = _past_values(connection, "user", user_id)
    values += erasures.erase_mentions(connection, user_id, values)
    deletions.record(
        connection, revision, "user", user_id, values, events.items_and_times(connection, user_id)
    )
    events.erase(connection, revision, user_id)
    audit.record(connection, "erased", audit.user(connection, user_id))
    save(connection, revision, "user", [_blank("user", user_id) | {"deleted": True}])


def _past_values(connection: sa.Connection, kind: Kind, key: str) -> list[object]:
    """Return the values that a record has, and those that recent imports gave it or replaced."""
    table, edits = TABLES[kind], tables.import_edits.c
    now = sa.select(*table.c["title", "attributes", "metadata"]).where(table.c[f"{kind}_id"] == key)
    past = connection.scalars(sa.select(edits.edit).where(edits.kind == kind, edits.key == key)).all()
    found = [*(connection.execute(now).first() or ()), *(edit["changed"] for edit in past)]
    return list(deletions.plain_values(found))


def check_size(kind: Kind, key: str, details: str, merged: dict[str, Any]) -> None:
    try:
        RECORDS[kind].model_validate({f"{kind}_id": key, details: merged})
    except ValueError:
        raise InvalidInput(f"The {details} of {kind} {key!r} would pass the size limit.") from None


def _blank(kind: Kind, key: str) -> dict[str, Any]:
    return RECORDS[kind].model_validate({f"{kind}_id": key}).model_dump()


def _existing(connection: sa.Connection, kind: Kind, keys: Sequence[str]) -> dict[str, dict[str, Any]]:
    fields, found = RECORDS[kind].model_fields, {}
    for chunk in chunks(keys):
        for key, count, deleted, *values in connection.execute(_lookup(kind), {"keys": chunk}):
            record = dict(zip(fields, values, strict=True)) if deleted is False else _blank(kind, key)
            found[key] = record | {"events": count}
    return found


def save(connection: sa.Connection, revision: int, kind: Kind, records: list[dict[str, Any]]) -> None:
    if rows := {record[f"{kind}_id"]: {"deleted": False} | record for record in records}:
        connection.execute(_upsert(connection.dialect.name, kind), [*rows.values()])
        changes.record(connection, revision, kind, dict.fromkeys(rows, 0))


# These two take longer to build than to run.
@cache
def _lookup(kind: Kind) -> sa.Select[*tuple[Any, ...]]:
    table, log, fields = TABLES[kind], tables.changes, tuple(RECORDS[kind].model_fields)
    query = tables.existing(kind, log.c.key, log.c.events, table.c.deleted, *table.c[fields])
    return query.where(log.c.key.in_(sa.bindparam("keys", expanding=True)))


@cache
def _upsert(dialect: str, kind: Kind) -> sa.Insert:
    statement = INSERTS[dialect](TABLES[kind])
    update = {name: statement.excluded[name] for name in (*RECORDS[kind].model_fields, "deleted")}
    return statement.on_conflict_do_update(index_elements=[f"{kind}_id"], set_=update)
