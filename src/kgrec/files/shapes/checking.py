"""Gives a table's columns their types, and sets aside the rows that fail a check."""

from dataclasses import dataclass, field
from typing import Any

from kgrec.files.bad_rows import Check, first_failure
from kgrec.files.cells.column import Column, id_checks, id_of
from kgrec.files.columns import MappedTable
from kgrec.files.reading.loader import Loader
from kgrec.files.summary import FileSummary

SAMPLE_ROWS = 3
TOTAL = "('total', 'total:', 'totals', 'grand total', 'summe', 'gesamt')"


@dataclass
class PreparedFile:
    """A file whose good rows are ready to store."""

    mapped: MappedTable
    rows: str  # a workspace query
    count: int
    readings: dict[int, str]  # what each column that is used became
    sample: list[dict[str, Any]]
    columns: list[str] = field(default_factory=list)  # of `rows`, for events and triples

    def summary(self, with_sample: bool) -> FileSummary:
        summary = FileSummary.of(self.mapped.table, self.mapped.kind, self.count, self.readings)
        summary.sample = self.sample if with_sample else []
        return summary


class RowChecker:
    def __init__(self, loader: Loader, mapped: MappedTable) -> None:
        self.loader, self.mapped = loader, mapped
        self.values: dict[str, str] = {}  # SQL for each typed column
        self.checks: list[Check] = []
        self.readings = {column: name for name, column in mapped.fields.items()}

    def column(self, which: str | int) -> Column:
        index = self.mapped.fields[which] if isinstance(which, str) else which
        return Column(self.loader.workspace, self.loader.options, self.mapped.table, index)

    def add_id(self, name: str, required: bool = False) -> None:
        if name in self.mapped.fields:
            self.values[name] = id_of(self.column(name))
            self.checks += id_checks(self.column(name), name, required)

    def is_total(self, label: str) -> str:
        """Return SQL for the row of sums that ends a report. `label` is SQL for the cell that says so."""
        last = self.loader.workspace.value(f"SELECT max(line) FROM {self.mapped.table.rows}") or 0
        return f"line = {last} AND lower({label}) IN {TOTAL}"

    def good_rows(self, skipped: str = "NULL") -> str:
        """Create a table of the good rows, in file order. `skipped` is SQL for a reason to leave one out."""
        workspace, table = self.loader.workspace, self.mapped.table
        values = ", ".join(f'{value} AS "{name}"' for name, value in self.values.items())
        names = ", ".join(f'"{name}"' for name in self.values)
        problem = f"CASE WHEN skipped IS NULL THEN {first_failure(self.checks)} END"
        typed = workspace.create(
            f"SELECT line, {names}, skipped, {problem} AS problem "
            f"FROM (SELECT *, ({skipped})::VARCHAR AS skipped FROM (SELECT *, {values} FROM {table.rows}))"
        )
        self.loader.bad_rows.add_failures(table, typed, self.checks)
        table.skipped.update(
            dict(workspace.all(f"SELECT skipped, count() FROM {typed} WHERE skipped NOT NULL GROUP BY 1"))
        )
        workspace.run(f"DELETE FROM {typed} WHERE problem IS NOT NULL OR skipped IS NOT NULL")
        return typed

    def skip(self, typed: str, reason: str, condition: str) -> None:
        (deleted,) = self.loader.workspace.one(f"DELETE FROM {typed} WHERE {condition}")
        self.mapped.table.skipped[reason] += deleted

    def prepared(self, rows: str, columns: list[str], count: int) -> PreparedFile:
        first = self.loader.workspace.all(f"{rows} LIMIT {SAMPLE_ROWS}")
        sample = [{k: v for k, v in zip(columns, row, strict=True) if k != "identity"} for row in first]
        return PreparedFile(self.mapped, rows, count, self.readings, sample, columns)
