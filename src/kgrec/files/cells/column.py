"""A column of a table, with the means to look through it."""

from dataclasses import dataclass
from typing import Any

from kgrec.errors import InvalidInput
from kgrec.files.options import ImportOptions
from kgrec.files.spreadsheets import unguarded
from kgrec.files.table import Table
from kgrec.files.workspace import Workspace, literal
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
        return unguarded(self.cell) if self.table.is_edited_by_hand else self.cell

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
        """The error for the first cell that can be read in two ways."""
        first = f"SELECT line, {self.cell} FROM {self.table.rows} WHERE {condition} ORDER BY line LIMIT 1"
        line, cell = self.workspace.one(first)
        return InvalidInput(f"{self.table.place(line, self.index)}: {shown(cell)} {choice}.")
