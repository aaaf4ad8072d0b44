"""A table is one file, or one sheet, as a header and cells of text."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Table:
    name: str  # as the user knows the file
    format: str
    header: list[str]
    rows: str = ""  # a workspace table with `line`, then c0, c1, ...; an empty cell is NULL
    unit: str = "line"  # what `line` counts
    separator: str = ","
    may_be_untidy: bool = True  # so its cells may be padded, or escaped against spreadsheets
    space_separated: set[int] = field(default_factory=set)  # columns whose cells are lists of words
    skipped: Counter[str] = field(default_factory=Counter)  # rows that were left out, by reason

    @property
    def cells(self) -> list[str]:
        return [f"c{column}" for column in range(len(self.header))]

    def place(self, line: int, column: int | None = None) -> str:
        where = f"{self.name}, {self.unit} {line}"
        return where if column is None else f"{where}, column {self.header[column]!r}"
