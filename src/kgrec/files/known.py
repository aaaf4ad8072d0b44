"""The ids in the store and in the files together: how well they match, and what the graph covers."""

from ..store.database import Database
from ..store.imports.known import known_ids
from .summary import Coverage
from .table import shown
from .workspace import Workspace

POOR_MATCH = 0.5


class KnownIds:
    """A table of (kind, role, id), with the roles of `known_ids`."""

    def __init__(self, workspace: Workspace, database: Database, has_users_file: bool) -> None:
        self._workspace = workspace
        types = dict.fromkeys(("kind", "role", "id"), "VARCHAR")
        self._table = workspace.load(known_ids(database, with_active_users=has_users_file), types)
        self._supplied: set[tuple[str, str]] = set()

    def add(self, kind: str, role: str, ids: str) -> None:
        self._supplied.add((kind, role))
        self._workspace.run(
            f"INSERT INTO {self._table} SELECT '{kind}', '{role}', * FROM (SELECT DISTINCT * FROM ({ids}))"
        )

    def ids(self, kind: str, *roles: str, if_any: bool = False) -> str:
        """A query for the ids that have one of the roles. With `if_any`, "" when there are none."""
        query = f"SELECT id FROM {self._table} WHERE kind = '{kind}' AND role IN {[*roles]}"
        return "" if if_any and self._workspace.value(query) is None else query

    def coverage(self) -> Coverage:
        items = f"({self._items()})"
        in_graph = f"{items} INTERSECT {self.ids('item', 'described', 'entity')}"
        return Coverage(items=self._count(items), in_graph=self._count(in_graph))

    def mismatches(self) -> list[str]:
        found = []
        for kind in ("item", "user"):
            active, listed = self.ids(kind, "active"), self.ids(kind, "listed", "deleted")
            if self._supplied & {(kind, "active"), (kind, "listed")} and self.ids(
                kind, "listed", if_any=True
            ):
                unlisted = f"{active} EXCEPT {listed}"
                missing, total = self._count(unlisted), self._count(active)
                if missing > POOR_MATCH * total:
                    found.append(
                        f"{missing:,} of the {total:,} {kind}s with interactions are not in the list of "
                        f"{kind}s: one is {self._example(unlisted)}, "
                        f"and the list has {self._example(listed)}."
                    )
        entities, items = self.ids("item", "entity"), f"({self._items()})"
        if (
            ("item", "entity") in self._supplied
            and self._count(items)
            and not self._count(f"{items} INTERSECT {entities}")
        ):
            found.append(
                f"No triple names an item: they have {self._example(entities)}, and an item is "
                f"{self._example(items)}. Import them together with a file of item_id and entity_id."
            )
        return found

    def _items(self) -> str:
        return f"{self.ids('item', 'active', 'listed')} EXCEPT {self.ids('item', 'deleted')}"

    def _count(self, ids: str) -> int:
        return int(self._workspace.value(f"SELECT count(DISTINCT id) FROM ({ids})"))

    def _example(self, ids: str) -> str:
        return shown(self._workspace.value(f"SELECT min(id) FROM ({ids})") or "")
