"""Stages and publishes items and users, which an import merges into what is stored."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from kgrec.store import deletions
from kgrec.store.bulk import bulk_insert
from kgrec.store.catalogue import TABLES, check_size
from kgrec.store.changes import Kind, record_rows
from kgrec.store.database import as_json, chunks, insert
from kgrec.store.tables import changes, import_edits, staged_records

from .edits import DETAILS, Edit, Fields, flat, merged, nested


class Merge(NamedTuple):
    key: str
    fields: Fields
    edit: Edit

    @property
    def outcome(self) -> str:
        return "added" if self.edit["created"] else "updated" if self.edit["changed"] else "unchanged"


def stored_fields(connection: sa.Connection, kind: Kind, keys: Sequence[str]) -> dict[str, Fields | None]:
    """Return the fields of those keys that have a row. A deleted one has None."""
    table = TABLES[kind]
    return {
        row[f"{kind}_id"]: None if row["deleted"] else flat(row)
        for chunk in chunks(keys)
        for row in connection.execute(sa.select(table).where(table.c[f"{kind}_id"].in_(chunk))).mappings()
    }


def merge(connection: sa.Connection, kind: Kind, given: Mapping[str, Fields]) -> list[Merge]:
    """Return what each record would become. A deleted one is created anew."""
    stored = stored_fields(connection, kind, list(given))
    merges = [Merge(key, *merged(kind, stored.get(key), fields)) for key, fields in given.items()]
    for result in merges:
        if result.outcome == "updated":
            row = nested(kind, result.fields)
            for part in DETAILS:
                check_size(kind, result.key, part, row[part])
    return merges


def stage(connection: sa.Connection, import_id: int, kind: Kind, merges: list[Merge]) -> None:
    edits = ((kind, key, import_id, as_json(edit)) for key, _, edit in merges)
    bulk_insert(connection, import_edits, import_edits.c.keys(), edits)
    changed = ((m.key, nested(kind, m.fields)) for m in merges if m.outcome != "unchanged")
    rows = (
        (
            kind,
            key,
            r["title"],
            *(as_json(r[part]) for part in DETAILS),
            r.get("available"),
            r.get("group_id"),
        )
        for key, r in changed
    )
    bulk_insert(connection, staged_records, staged_records.c.keys(), rows)


def publish(connection: sa.Connection, revision: int, import_id: int, kind: Kind, staged_at: int) -> None:
    _merge_again(connection, import_id, kind, staged_at)
    table, key = TABLES[kind], f"{kind}_id"
    names = [name for name in table.c.keys() if name in staged_records.c]  # noqa: SIM118
    of_kind = staged_records.c.kind == kind
    rows = sa.select(staged_records.c.key, sa.false(), *staged_records.c[tuple(names)]).where(of_kind)
    statement = insert(connection, table).from_select([key, "deleted", *names], rows)
    update = {name: statement.excluded[name] for name in (*names, "deleted")}
    connection.execute(statement.on_conflict_do_update(index_elements=[key], set_=update))
    touched = sa.select(*staged_records.c["kind", "key"], sa.literal(revision), sa.literal(0)).where(of_kind)
    record_rows(connection, touched)


def _merge_again(connection: sa.Connection, import_id: int, kind: Kind, staged_at: int) -> None:
    """Keep what the API changed, or deleted, while the import was staging."""
    changed = sa.select(changes.c.key).where(changes.c.kind == kind, changes.c.revision > staged_at)
    edits = import_edits.c
    query = (
        sa.select(staged_records, edits.edit)
        .join(import_edits, (edits.kind == kind) & (edits.key == staged_records.c.key))
        .where(staged_records.c.kind == kind, staged_records.c.key.in_(changed), edits.import_id == import_id)
    )
    given = {}
    for row in connection.execute(query).mappings().all():
        fields = flat(row)
        given[row["key"]] = {field: fields.get(field) for field in row["edit"]["supplied"]}
    for chunk in chunks(list(given)):
        for table, ours in ((staged_records, sa.true()), (import_edits, edits.import_id == import_id)):
            connection.execute(sa.delete(table).where(table.c.kind == kind, table.c.key.in_(chunk), ours))
    for key in deletions.find(connection, kind, given, staged_at):
        del given[key]
    stage(connection, import_id, kind, merge(connection, kind, given))
