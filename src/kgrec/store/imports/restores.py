"""Puts items and users back as they were before an undone import, a few at a time, so that writes go on.

Each batch drops the edits that it has dealt with, so the next turn finishes an undo that was killed.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import batched, product
from typing import Any

import sqlalchemy as sa

from kgrec.store import changes, deletions
from kgrec.store.catalogue import TABLES, save
from kgrec.store.changes import Kind
from kgrec.store.database import Database
from kgrec.store.tables import import_edits, imports

from .edits import Edit, nested, reverted
from .records import stored_fields

Write = Callable[[], AbstractContextManager[tuple[sa.Connection, int]]]

BATCH_RECORDS = 1_000


def restore(database: Database, write: Write) -> Counter[tuple[str, str]]:
    """Return counts by (table, "removed" or "restored")."""
    log, done = import_edits.c, Counter[tuple[str, str]]()
    has_edits = sa.exists().where(log.import_id == imports.c.id)
    with database.connect() as connection:
        undone = connection.scalars(
            sa.select(imports.c.id).where(imports.c.state == "undone", has_edits)
        ).all()
    for import_id, kind in product(undone, TABLES):
        ours = (log.import_id == import_id) & (log.kind == kind)
        with database.connect() as connection:
            keys = connection.scalars(sa.select(log.key).where(ours).order_by(log.key)).all()
        for batch in batched(keys, BATCH_RECORDS):
            with write() as (connection, revision):
                # A user who was erased meanwhile has no edit left.
                take = sa.delete(import_edits).where(ours, log.key >= batch[0], log.key <= batch[-1])
                edits = dict(connection.execute(take.returning(log.key, log.edit)).all())
                done += _revert_records(connection, revision, import_id, kind, edits)
    return done


def _revert_records(
    connection: sa.Connection, revision: int, import_id: int, kind: Kind, edits: dict[str, Edit]
) -> Counter[tuple[str, str]]:
    table, log, keys = TABLES[kind], import_edits.c, list(edits)
    history: dict[str, dict[int, Edit]] = defaultdict(dict)
    query = sa.select(log.key, log.import_id, log.edit).where(log.kind == kind, log.key.in_(keys))
    for key, editor, edit in connection.execute(query.order_by(log.key, log.import_id)):
        if editor > import_id:
            history[key][editor] = edit
    restored, removed = [], []
    inherited: list[dict[str, Any]] = []
    for key, stored in stored_fields(connection, kind, keys).items():
        edit = edits[key]
        if stored is None or not (edit["created"] or edit["changed"]):
            continue
        fields = reverted(kind, stored, edit, list(history[key].values()))
        inherited += [{"of": key, "by": editor, "edit": later} for editor, later in history[key].items()]
        if fields is None:
            removed.append(key)
        elif fields != stored:
            restored.append({f"{kind}_id": key, **nested(kind, fields)})
    if inherited:
        chosen = (log.kind == kind) & (log.key == sa.bindparam("of")) & (log.import_id == sa.bindparam("by"))
        connection.execute(sa.update(import_edits).where(chosen), inherited)
    save(connection, revision, kind, restored)
    connection.execute(sa.delete(table).where(table.c[f"{kind}_id"].in_(removed)))
    changes.record(connection, revision, kind, dict.fromkeys(removed, 0))
    if kind == "item":  # one that the import put back is deleted again
        blank = nested(kind, {}) | {"deleted": True}
        save(
            connection,
            revision,
            kind,
            [blank | {"item_id": key} for key in deletions.find(connection, kind, removed)],
        )
    return Counter({(table.name, "restored"): len(restored), (table.name, "removed"): len(removed)})
