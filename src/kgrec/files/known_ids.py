"""Compares the ids in the store and in the files: how well they match, and what the graph covers."""

from collections.abc import Iterator

from kgrec.store.database import Database
from kgrec.store.imports.known import known_ids
from kgrec.wording import counted, shown

from .deleted import DeletedRows
from .summary import Coverage
from .workspace import Workspace

POOR_MATCH = 0.5


class KnownIds:
    """Holds a table of (kind, role, id), with the roles of `known_ids`."""

    def __init__(self, workspace: Workspace, database: Database, has_users_file: bool) -> None:
        self._workspace, self.deleted = workspace, DeletedRows(workspace, database)
        types = dict.fromkeys(("kind", "role", "id"), "VARCHAR")
        self._table = workspace.load(known_ids(database, with_active_users=has_users_file), types)
        self._supplied: set[tuple[str, str]] = set()

    def add(self, kind: str, role: str, ids: str) -> None:
        self._supplied.add((kind, role))
        self._workspace.run(
            f"INSERT INTO {self._table} SELECT '{kind}', '{role}', * FROM (SELECT DISTINCT * FROM ({ids}))"
        )

    def put_back(self, kind: str, ids: str) -> None:
        """Note that the files list these ids, which are therefore no longer deleted."""
        deleted = f"kind = '{kind}' AND role = 'deleted'"
        self._workspace.run(f"DELETE FROM {self._table} WHERE {deleted} AND id IN ({ids})")

    def ids(self, kind: str, *roles: str) -> str:
        """Return a query for the ids that have one of the roles."""
        return f"SELECT id FROM {self._table} WHERE kind = '{kind}' AND role IN {[*roles]}"

    def coverage(self) -> Coverage:
        items = self._items()
        in_graph = f"{items} INTERSECT {self.ids('item', 'described', 'entity')}"
        return Coverage(items=self._count(items), in_graph=self._count(in_graph))

    def mismatches(self) -> list[str]:
        """Return the signs that the files spell the same ids in different ways."""
        return [*self._unlisted("item"), *self._unlisted("user"), *self._unlinked()]

    def _unlisted(self, kind: str) -> Iterator[str]:
        if self._supplied & {(kind, "active"), (kind, "listed")} and self._count(self.ids(kind, "listed")):
            active, listed = self.ids(kind, "active"), self.ids(kind, "listed", "deleted")
            unlisted = f"{active} EXCEPT {listed}"
            missing, total = self._count(unlisted), self._count(active)
            if missing > POOR_MATCH * total:
                yield (
                    f"The list of {kind}s lacks {missing:,} of the {counted(total, kind)} with interactions: "
                    f"one is {self._example(unlisted)}, and the list has {self._example(listed)}."
                )

    def _unlinked(self) -> Iterator[str]:
        entities, items = self.ids("item", "entity"), self._items()
        has_both = ("item", "entity") in self._supplied and self._count(items)
        if has_both and not self._count(f"{items} INTERSECT {entities}"):
            yield (
                f"No triple names an item: they have {self._example(entities)}, and an item is "
                f"{self._example(items)}. Import them together with a file of item_id and entity_id."
            )

    def _items(self) -> str:
        return f"({self.ids('item', 'active', 'listed')} EXCEPT {self.ids('item', 'deleted')})"

    def _count(self, ids: str) -> int:
        return int(self._workspace.value(f"SELECT count(DISTINCT id) FROM ({ids})"))

    def _example(self, ids: str) -> str:
        return shown(self._workspace.value(f"SELECT min(id) FROM ({ids})") or "")
