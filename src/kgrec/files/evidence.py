"""Settles from the cells what the names of columns leave open."""

from collections import defaultdict
from collections.abc import Sequence

from kgrec.store import catalogue
from kgrec.store.changes import Kind
from kgrec.store.database import Database

from .table import Table
from .vendors import GUESTS
from .workspace import Workspace, literals

SAMPLE = 500  # distinct ids
KIND_OF: dict[str, Kind] = {"item_id": "item", "user_id": "user"}


class Evidence:
    """Knows the ids of the store, and those of the tables that have been mapped."""

    def __init__(self, workspace: Workspace, database: Database) -> None:
        self._workspace, self._database = workspace, database
        self._ids: dict[str, list[str]] = defaultdict(list)  # queries, by field
        self._settled: dict[tuple[str, ...], list[int]] = {}

    def note(self, field: str, table: Table, column: int) -> None:
        self._ids[field].append(f"SELECT c{column} AS id FROM {table.rows}")

    def repeats(self, table: Table, column: int) -> bool:
        """Say whether a column has more repeats than the few that any list has."""
        ids, rows = self._workspace.one(
            f"SELECT count(DISTINCT c{column}), count(c{column}) FROM {table.rows}"
        )
        return bool(ids < 0.9 * rows)

    def has_gaps(self, table: Table, column: int) -> bool:
        return self._workspace.any(table.rows, f"c{column} IS NULL OR lower(c{column}) IN {literals(GUESTS)}")

    def settle_id(
        self, field: str, table: Table, best: list[int], rivals: list[int], is_list: bool
    ) -> list[int]:
        """Return the columns that may still be the id. Files with one header get one answer."""
        if len(rivals) < 2:
            return best
        if (key := (field, *table.header)) not in self._settled:
            filled = {c: self._workspace.value(f"SELECT count(c{c}) FROM {table.rows}") for c in rivals}
            left = [column for column in rivals if filled[column]] or rivals
            matches = {column: self._share_known(field, table, column) for column in left}
            if max(matches.values()) > 2 * max(matches.get(column, 0) for column in best[:1] or left):
                left = [max(left, key=matches.__getitem__)]
            elif any(matches.values()):
                left = [column for column in left if 2 * matches[column] >= max(matches.values())]
            if is_list:
                left = [column for column in left if not self.repeats(table, column)] or left
            self._settled[key] = [column for column in best if column in left] or left[:1]
        return self._settled[key]

    def _share_known(self, field: str, table: Table, column: int) -> float:
        cell, workspace = f"c{column}", self._workspace
        distinct = f"SELECT DISTINCT {cell} FROM {table.rows} WHERE {cell} NOT NULL"
        sample = [key for (key,) in workspace.all(f"{distinct} ORDER BY hash({cell}) LIMIT {SAMPLE}")]
        sample = [key for key in sample if key.isprintable()]
        known = catalogue.existing_ids(self._database, KIND_OF[field], sample)
        for ids in self._ids[field]:
            known |= {
                key
                for (key,) in workspace.all(f"SELECT DISTINCT id FROM ({ids}) WHERE id IN {literals(sample)}")
            }
        return len(known) / max(1, len(sample))

    def finest_times(self, table: Table, columns: Sequence[int]) -> list[int]:
        """Of a date and a timestamp, return the timestamp. Of a date and a time of day, return the date."""
        precisions = {column: self.precision(table, column) for column in columns}
        best = min(precisions.values(), key=("moment", "day", "clock", "empty").index)
        return [column for column in columns if precisions[column] == best]

    def precision(self, table: Table, column: int) -> str:
        cell = f"c{column}"
        is_moment = (
            f"regexp_matches({cell}, '\\d:\\d\\d|\\d{{9}}') AND NOT regexp_matches({cell}, '00:00:00$')"
        )
        clocks, moments = self._workspace.one(
            f"SELECT bool_and(regexp_full_match({cell}, '\\d\\d?:\\d\\d.*')), bool_or({is_moment}) "
            f"FROM {table.rows}"
        )
        return "empty" if clocks is None else "clock" if clocks else "moment" if moments else "day"
