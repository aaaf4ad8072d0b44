"""Loads the rows that a format's reader finds into the workspace."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from kgrec.errors import InvalidInput, TooLarge
from kgrec.files import limits
from kgrec.files.bad_rows import BadRows
from kgrec.files.column_names import ALL_NAMES, ID_NAMES, recognised
from kgrec.files.columns import columns_to_read
from kgrec.files.escaping import trimmed
from kgrec.files.options import ImportOptions
from kgrec.files.table import Table
from kgrec.files.workspace import Workspace, literal

HEADER_ROWS = 50  # how far below the top a header may be


@dataclass(frozen=True)
class Loader:
    workspace: Workspace
    options: ImportOptions
    bad_rows: BadRows

    def from_rows(self, table: Table, rows: Iterable[Sequence[Any]]) -> Table:
        """Load rows of (line, cell, ...). The header may grow while they are read."""
        width = len(table.header)
        if len(kept := self._narrow(table)) < width:
            rows = map(itemgetter(0, *(column + 1 for column in kept)), rows)
        try:
            path = self.workspace.spool(rows)
        except UnicodeEncodeError:
            raise InvalidInput(
                f"{table.name} has an escape that spells half of a Unicode character."
            ) from None
        if not table.header:
            raise InvalidInput(f"{table.name} is empty.")
        types = {"line": "BIGINT"} | dict.fromkeys(table.cells, "VARCHAR")
        return self.from_query(table, f"FROM {self.workspace.spooled(path, types)}")

    def from_query(self, table: Table, query: str) -> Table:
        """Load a query of (line, c0, ...), without padding, empty rows or repeats of the header."""
        check_width(table.name, len(table.header))
        kept = [f"c{column}" for column in self._narrow(table)]
        cells = (f"{trimmed(c) if table.may_be_untidy else c} AS c{place}" for place, c in enumerate(kept))
        named = zip(table.cells, table.header, strict=True)
        is_header = " AND ".join(
            f"{cell} IS NOT DISTINCT FROM {literal(name)}" for cell, name in named if name
        )
        table.rows = self.workspace.create(
            f"FROM (SELECT line, {', '.join(cells)} FROM ({query})) "
            f"WHERE coalesce({', '.join(table.cells)}) IS NOT NULL AND NOT ({is_header or 'false'})"
        )
        return table

    def _narrow(self, table: Table) -> list[int]:
        """Drop the columns of a wide log that nothing reads, and return the places of the others."""
        kept = columns_to_read(table, self.options)
        table.unread += [name for column, name in enumerate(table.header) if name and column not in kept]
        table.header = [table.header[column] for column in kept]
        return kept

    def header_score(self, cells: Sequence[str]) -> tuple[bool, int, int]:
        """Of the rows at the top of a file, the first with the highest score is the header."""
        names = {recognised(cell) for cell in cells} - {""}
        chosen = {recognised(name) for name in self.options.columns.values()}
        if not names & (ID_NAMES | chosen):
            return False, 0, len(names)
        return True, len(names & (ALL_NAMES | chosen)), len(names)


def check_width(name: str, columns: int) -> None:
    if columns > limits.COLUMNS:
        raise TooLarge(f"{name} has more than the limit of {limits.COLUMNS:,} columns.")


def count_rows_above_header(table: Table, rows: Iterable[Sequence[str]]) -> None:
    """Count them as skipped, since they may be data. A single cell is only a title."""
    table.skipped["above the header"] += sum(sum(bool(cell.strip()) for cell in row) > 1 for row in rows)


def header_of(cells: Sequence[str]) -> list[str]:
    return [" ".join(cell.replace("\0", "").split()) for cell in cells]
