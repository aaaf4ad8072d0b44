"""Finds the rows of a file that would bring back what was deleted. `store.deletions` has the rules."""

import json
from collections.abc import Iterable

from kgrec.store import deletions
from kgrec.store.changes import Kind
from kgrec.store.database import Database
from kgrec.store.deletions import Deletion

from .workspace import Workspace


class DeletedRows:
    """A method that takes a workspace table returns an SQL condition for the rows to skip."""

    def __init__(self, workspace: Workspace, database: Database) -> None:
        self._workspace, self._database = workspace, database

    def events(self, table: str, has_times: bool) -> str:
        found = self._find("user", f"SELECT user_id FROM {table}")
        columns = f"rowid, user_id, item_id, {'timestamp' if has_times else 'NULL'}"
        rows = self._workspace.rows(f"SELECT {columns} FROM {table} WHERE {self._in('user_id', found)}")
        return self._in("rowid", [row for row, key, *event in rows if not found[key].admits_event(*event)])

    def users(self, ids: str) -> str:
        """Return a table of those of the ids that are erased, and have not come back."""
        gone = [(key,) for key, deletion in self._find("user", ids).items() if not deletion.is_back]
        return self._workspace.load(gone, {"id": "VARCHAR"})

    def records(self, kind: Kind, table: str) -> str:
        """The rows that stay lose the fields that were erased."""
        found, skipped, changed = self._find(kind, f"SELECT key FROM {table}"), [], []
        admitted = Deletion.admitted_of_user if kind == "user" else Deletion.admitted_of_item
        query = f"SELECT rowid, key, fields FROM {table} WHERE {self._in('key', found)}"
        for row, key, text in self._workspace.rows(query):
            if (fields := admitted(found[key], json.loads(text))) is None:
                skipped.append(row)
            else:
                changed.append((row, json.dumps(fields, ensure_ascii=False)))
        if changed:
            new = self._workspace.load(changed, {"position": "BIGINT", "kept": "VARCHAR"})
            self._workspace.run(f"UPDATE {table} SET fields = kept FROM {new} WHERE {table}.rowid = position")
        return self._in("rowid", skipped)

    def triples(self, table: str, item_ids: str) -> str:
        """An id that is an item's too names the item."""
        found = self._find("user", f"(SELECT unnest([head, tail]) FROM {table}) EXCEPT ({item_ids})")

        def is_erased(end: str, other: str) -> bool:
            return end in found and (not found[end].is_back or found[end].had(other))

        naming = f"{self._in('head', found)} OR {self._in('tail', found)}"
        rows = self._workspace.rows(f"SELECT rowid, head, tail FROM {table} WHERE {naming}")
        return self._in("rowid", [row for row, a, b in rows if is_erased(a, b) or is_erased(b, a)])

    def _find(self, kind: Kind, ids: str) -> dict[str, Deletion]:
        def keys() -> Iterable[str]:  # which runs no query unless something was deleted
            yield from (key for (key,) in self._workspace.rows(f"SELECT DISTINCT * FROM ({ids})"))

        with self._database.connect() as connection:
            return deletions.find(connection, kind, keys())

    def _in(self, column: str, values: Iterable[str | int]) -> str:
        if not (rows := [(value,) for value in values]):
            return "false"
        types = {"wanted": "BIGINT" if column == "rowid" else "VARCHAR"}
        return f"{column} IN (FROM {self._workspace.load(rows, types)})"
