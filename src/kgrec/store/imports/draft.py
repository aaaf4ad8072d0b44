"""An import from its first staged row to the revision that publishes it."""

import time
from collections.abc import Iterable, Iterator, Sequence

import sqlalchemy as sa

from kgrec.errors import Conflict
from kgrec.store import audit, deletions, staging
from kgrec.store.catalogue import TABLES
from kgrec.store.changes import CHANGED_USERS, Kind
from kgrec.store.tables import events, import_claims, import_edits, imports, merges

from . import links, records, rows
from .event_counts import EventCounts, publish_counts
from .turn import Turn

UNDOABLE_IMPORTS = 50


class Draft:
    def __init__(self, turn: Turn, files: list[str], read_at: int) -> None:
        """`read_at` is a revision from before the caller looked up who is deleted."""
        self._turn, self._read_at = turn, read_at
        self._changes_something = self._has_links = False
        with turn.step() as connection:
            begin = sa.insert(imports).values(state="staging", created_at=time.time(), files=files)
            self.id: int = connection.execute(begin.returning(imports.c.id)).scalar_one()

    def add_rows(self, table: sa.Table, columns: Sequence[str], batches: Iterable[list[rows.Row]]) -> int:
        """Stage events or triples, and return how many were new."""
        counts, total = EventCounts(self._turn, self.id), 0
        for added in rows.stage(self._turn, self.id, table, columns, batches):
            total += len(added)
            if table is events:
                counts.add(added)
        counts.flush()
        self._changes_something |= total > 0
        return total

    def add_records(self, kind: Kind, merged: list[records.Merge]) -> None:
        with self._turn.step(alone=False) as connection:
            records.stage(connection, self.id, kind, merged)
        self._changes_something |= any(merge.outcome != "unchanged" for merge in merged)

    def add_links(self, pairs: Sequence[rows.Row]) -> None:
        """Stage visitors, each with their user."""
        with self._turn.step() as connection:
            links.stage(connection, self.id, pairs)
        self._has_links = True

    def publish(self) -> None:
        database = self._turn.database
        if self._has_links and not self._changes_something:
            with database.connect() as connection:
                self._changes_something = bool(connection.execute(links.with_events(self.id).limit(1)).all())
        if self._changes_something:
            with database.write() as (connection, revision):
                self._forget_deleted_users(connection)
                for kind in TABLES:
                    records.publish(connection, revision, self.id, kind, self._read_at)
                links.publish(connection, revision, self.id)
                # Last, or each record with new events would look edited meanwhile, and be merged again.
                publish_counts(connection, revision, self.id)
                self._finish(connection)
        else:
            with self._turn.step() as connection:
                self._forget_deleted_users(connection)
                self._finish(connection)
        self._settle_old_imports()

    def _forget_deleted_users(self, connection: sa.Connection) -> None:
        """Users who were deleted while the import was staging must not come back with it."""

        def changed() -> Iterator[str]:  # which runs no query unless someone was deleted
            yield from connection.scalars(CHANGED_USERS, {"since": self._read_at}).all()

        for user_id in deletions.find(connection, "user", changed(), self._read_at):
            staging.forget_user(connection, user_id)
            names_user = (merges.c.source == user_id) | (merges.c.target == user_id)
            connection.execute(sa.delete(merges).where(merges.c.import_id == self.id, names_user))

    def _finish(self, connection: sa.Connection) -> None:
        finish = sa.update(imports).where(imports.c.id == self.id, imports.c.state == "staging")
        if not connection.execute(finish.values(state="imported")).rowcount:
            raise Conflict("The import lost its lock on the database, so nothing was stored; run it again.")
        audit.record(connection, "imported", f"import {self.id}")

    def _settle_old_imports(self) -> None:
        with self._turn.step(alone=False) as connection:
            oldest = oldest_undoable(connection)
            for table in (import_claims, import_edits):
                connection.execute(sa.delete(table).where(table.c.import_id < oldest))


def oldest_undoable(connection: sa.Connection) -> int:
    finished = sa.select(imports.c.id).where(imports.c.state.in_(["imported", "undone"]))
    return min(connection.scalars(finished.order_by(imports.c.id.desc()).limit(UNDOABLE_IMPORTS)), default=0)
