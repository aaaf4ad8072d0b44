"""Gives stored events the values of a column that their file has gained since, and takes them back.

An import claims the rows whose field it filled, under a target such as `events.rating`. The field was empty
before, so the claim is all that an undo needs.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import batched
from typing import Any

import sqlalchemy as sa

from kgrec.store import changes
from kgrec.store.bulk import bulk_insert
from kgrec.store.database import Database, chunks
from kgrec.store.tables import events, import_claims, imports

from .runs import Run, runs_of, without

FILLABLE = ("type", "rating", "value", "timestamp", "order_id")
BATCH_ROWS = 10_000


def fill(database: Database, import_id: int, field: str, rows: Sequence[tuple[int, Any]]) -> None:
    """Claim a field of these events, and set it where a value is given. `rows` are (id, value)."""
    claims = [(import_id, f"events.{field}", *run) for run in runs_of(row[0] for row in rows)]
    values = [{"row": row_id, "given": value} for row_id, value in rows if value is not None]
    if not values:  # readers see no difference, so there is no revision
        with database.transaction() as connection:
            bulk_insert(connection, import_claims, import_claims.c.keys(), claims)
        return
    is_there = (events.c.id == sa.bindparam("row")) & events.c.item_id.is_not(None)
    with database.write() as (connection, revision):
        bulk_insert(connection, import_claims, import_claims.c.keys(), claims)
        connection.execute(sa.update(events).where(is_there).values({field: sa.bindparam("given")}), values)
        _note_change(connection, revision, [value["row"] for value in values])


def filled_runs(database: Database, is_live: bool = True) -> dict[str, list[Run]]:
    """Return, for each field, the rows that finished imports claim, or else those that the others do."""
    claims, is_imported = import_claims.c, imports.c.state == "imported"
    query = (
        sa.select(claims.target, claims.first_id, claims.last_id)
        .join(imports, imports.c.id == claims.import_id)
        .where(claims.target.startswith("events."), is_imported if is_live else ~is_imported)
    )
    runs = defaultdict(list)
    with database.connect() as connection:
        for target, first, last in connection.execute(query):
            runs[target.removeprefix("events.")].append(Run(first, last))
    return runs


def revert(database: Database) -> int:
    """Empty the fields that only undone or interrupted imports filled, and return how many events had one."""
    reverted: set[int] = set()
    for field, runs in filled_runs(database, is_live=False).items():
        for batch in batched(without(runs, filled_runs(database)[field]), BATCH_ROWS):
            with database.write() as (connection, revision):
                for chunk in chunks(batch):
                    emptied = sa.update(events).where(events.c.id.in_(chunk), events.c[field].is_not(None))
                    reverted.update(connection.scalars(emptied.values({field: None}).returning(events.c.id)))
                _note_change(connection, revision, batch)
    return len(reverted)


def _note_change(connection: sa.Connection, revision: int, ids: Sequence[int]) -> None:
    owners = sa.select(events.c.user_id, events.c.item_id).where(events.c.item_id.is_not(None))
    pairs = [
        pair for chunk in chunks(ids) for pair in connection.execute(owners.where(events.c.id.in_(chunk)))
    ]
    changes.record(connection, revision, "user", {user_id: 0 for user_id, _ in pairs})
    changes.record(connection, revision, "item", {item_id: 0 for _, item_id in pairs})
