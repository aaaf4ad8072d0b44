"""Takes an import back: what it overwrote returns, and what another also supplied stays."""

from collections import Counter

import sqlalchemy as sa

from kgrec.errors import Conflict, NotFound
from kgrec.store import audit, changes, tables
from kgrec.store.database import chunks
from kgrec.store.tables import events, import_claims, imports, triples

from . import links, restores
from .draft import UNDOABLE_IMPORTS, oldest_undoable
from .event_counts import EventCounts, publish_counts
from .runs import Run, covering
from .turn import BATCH_ROWS, Turn

ROWS_PER_STATEMENT = 100  # the cost of one more statement, in rows


def undo(turn: Turn, import_id: int) -> Counter[tuple[str, str]]:
    """Hide an import, and return counts by (table, "removed" or "restored"). A sweep deletes its rows."""
    _check(turn, import_id)
    for table in (events, triples):
        _hand_over_shared_rows(turn, import_id, table)
    done: Counter[tuple[str, str]] = Counter()
    # Events are counted in a snapshot, which holds up no writer; only changed users are counted again.
    with turn.database.read() as snapshot:
        counted_at = snapshot.execute(sa.select(tables.state.c.revision)).scalar_one()
        counts = EventCounts(turn, import_id, sign=-1)
        for owned in _owned(snapshot, import_id, events):
            pairs = snapshot.execute(sa.select(events.c.user_id, events.c.item_id).where(owned)).all()
            counts.add(pairs)
            done["events", "removed"] += len(pairs)
        counts.flush()
        for owned in _owned(snapshot, import_id, triples):
            done["triples", "removed"] += snapshot.execute(
                sa.select(sa.func.count()).where(owned)
            ).scalar_one()
        with turn.write() as (connection, revision):
            done["events", "removed"] -= _correct_counts(snapshot, connection, import_id, counted_at)
            publish_counts(connection, revision, import_id)
            links.revert(connection, revision, import_id)
            connection.execute(sa.update(imports).where(imports.c.id == import_id).values(state="undone"))
            audit.record(connection, "undid", f"import {import_id}")
    return done + restores.restore(turn.database, turn.write)


def _check(turn: Turn, import_id: int) -> None:
    with turn.database.connect() as connection:
        state = dict(connection.execute(sa.select(imports.c.id, imports.c.state)).all()).get(import_id)
        if state == "undone":
            raise Conflict(f"Import {import_id} has already been undone.")
        if state != "imported":
            raise NotFound(f"There is no import {import_id}; `kgrec import --list` shows those there are.")
        if import_id < oldest_undoable(connection):
            raise Conflict(f"Import {import_id} is too old: only the last {UNDOABLE_IMPORTS} can be undone.")


def _claims(table: sa.Table) -> sa.Select[int, int, int]:
    claims = import_claims.c
    return sa.select(claims.import_id, claims.first_id, claims.last_id).where(claims.target == table.name)


def _owned(connection: sa.Connection, import_id: int, table: sa.Table) -> list[sa.ColumnElement[bool]]:
    """Return conditions that each select a batch of the rows that stand or fall with an import."""
    claims = connection.execute(_claims(table).where(import_claims.c.import_id == import_id))
    return [
        table.c.id.between(*run) & (table.c.import_id == import_id)
        for run in covering((Run(first, last) for _, first, last in claims), BATCH_ROWS)
    ]


def _hand_over_shared_rows(turn: Turn, import_id: int, table: sa.Table) -> None:
    """Give each row that another import also supplied to that import. Readers see no difference."""
    claims = import_claims.c
    with turn.database.connect() as connection:
        span = sa.select(sa.func.min(claims.first_id), sa.func.max(claims.last_id))
        low, high = connection.execute(
            span.where(claims.target == table.name, claims.import_id == import_id)
        ).one()
        overlaps = (
            (claims.import_id != import_id)
            & (claims.first_id <= (high or 0))
            & (claims.last_id >= (low or 0))
        )
        shared = list(connection.execute(_claims(table).where(overlaps).order_by(claims.import_id.desc())))
    while shared:
        with turn.step() as connection:
            moved = 0
            while shared and moved < BATCH_ROWS:
                successor, first, last = shared.pop()
                owned = table.c.id.between(first, last) & (table.c.import_id == import_id)
                connection.execute(sa.update(table).where(owned).values(import_id=successor))
                moved += last - first + ROWS_PER_STATEMENT


def _correct_counts(snapshot: sa.Connection, connection: sa.Connection, import_id: int, since: int) -> int:
    """Allow for events deleted, merged or sent again since the snapshot. Return how many the import lost."""
    differences: Counter[tuple[str, str]] = Counter()
    pairs = sa.select(events.c.user_id, events.c.item_id).where(events.c.import_id == import_id)
    for user_ids in chunks(connection.scalars(changes.CHANGED_USERS, {"since": since}).all()):
        for view, sign in ((snapshot, 1), (connection, -1)):
            for user_id, item_id in view.execute(pairs.where(events.c.user_id.in_(user_ids))):
                differences["user", user_id] += sign
                differences["item", item_id] += sign
    rows = [
        {"import_id": import_id, "kind": kind, "key": key, "events": difference}
        for (kind, key), difference in differences.items()
        if difference
    ]
    if rows:
        connection.execute(sa.insert(tables.staged_counts), rows)
    return sum(difference for (kind, _), difference in differences.items() if kind == "user")
