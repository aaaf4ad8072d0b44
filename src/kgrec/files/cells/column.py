"""Queries a table's column, and reads it as text or ids. `007`, `1e3` and `NA` stay what they say."""

from dataclasses import dataclass
from typing import Any

from kgrec.errors import InvalidInput
from kgrec.files.bad_rows import Check
from kgrec.files.escaping import unescaped
from kgrec.files.options import ImportOptions
from kgrec.files.table import Table
from kgrec.files.workspace import Workspace, literal
from kgrec.schema import limits
from kgrec.schema.records import CONTROL_CHARACTER
from kgrec.wording import shown

# In a column of numbers or times. In a column of ids or text, `NA` may be Namibia.
NO_VALUE = "('na', 'n/a', 'nan', 'nat', 'null', 'none', '<na>', '#n/a', '\\n', '-')"


@dataclass(frozen=True)
class Column:
    workspace: Workspace
    options: ImportOptions
    table: Table
    index: int

    @property
    def cell(self) -> str:
        return f"c{self.index}"

    @property
    def name(self) -> str:
        return self.table.header[self.index]

    @property
    def text(self) -> str:
        return unescaped(self.cell) if self.table.may_be_untidy else self.cell

    @property
    def has_value(self) -> str:
        return f"(lower({self.cell}) NOT IN {NO_VALUE})"

    def matches(self, pattern: str) -> str:
        return f"regexp_full_match({self.cell}, {literal(pattern)})"

    def summarise(self, *aggregates: str) -> tuple[Any, ...]:
        return self.workspace.one(f"SELECT {', '.join(aggregates)} FROM {self.table.rows}")

    def any(self, condition: str) -> bool:
        return self.workspace.any(self.table.rows, condition)

    def ambiguity(self, condition: str, choice: str) -> InvalidInput:
        """Return the error for the first cell that can be read in two ways."""
        first = f"SELECT line, {self.cell} FROM {self.table.rows} WHERE {condition} ORDER BY line LIMIT 1"
        line, cell = self.workspace.one(first)
        return InvalidInput(f"{self.table.place(line, self.index)}: {shown(cell)} {choice}.")


def id_of(column: Column) -> str:
    """A data frame writes whole numbers as `17850.0` once the column has a gap, and the gap as `nan`."""
    if not column.table.may_be_untidy:
        return column.text
    is_float = column.matches(r"-?\d+\.0+")
    if column.any(f"NOT {is_float} AND lower({column.cell}) <> 'nan'") or not column.any(is_float):
        return column.text
    return f"CASE WHEN {is_float} THEN split_part({column.cell}, '.', 1) END"


def id_checks(column: Column, name: str, required: bool) -> list[Check]:
    """Return the checks of `records.checked_id`, for the typed column `name`."""
    has_control = f"regexp_matches({name}, {literal(CONTROL_CHARACTER.pattern)})"
    too_long = f"is longer than the limit of {limits.ID_LENGTH} characters"
    checks = [
        Check(column.index, f"length({name}) > {limits.ID_LENGTH}", too_long),
        Check(column.index, has_control, "contains a control character"),
    ]
    return [Check(column.index, f"{name} IS NULL", "is empty"), *checks] if required else checks
