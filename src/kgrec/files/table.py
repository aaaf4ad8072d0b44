"""A table is one file, or one sheet, as a header and cells of text."""

from collections import Counter
from dataclasses import dataclass, field

# Where a line holds several rows, `line` is the line's number times this, plus the row's position.
ROWS_IN_LINE = 2**24


@dataclass(eq=False)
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
    unread: list[str] = field(default_factory=list)  # columns of the file that are not in `header`
    is_spread: bool = False  # a line has become a row for each of its items
    is_sparse: bool = False  # an empty cell says nothing, so it clears nothing

    @property
    def cells(self) -> list[str]:
        return [f"c{column}" for column in range(len(self.header))]

    @property
    def columns(self) -> list[tuple[str, str]]:
        return list(zip(self.header, self.cells, strict=True))

    def number(self, line: int) -> int:
        """Return the number that a row's line has in the file."""
        return line // ROWS_IN_LINE if self.is_spread else line

    def place(self, line: int, column: int | None = None) -> str:
        where = f"{self.name}, {self.unit} {self.number(line)}"
        return where if column is None else f"{where}, column {self.header[column]!r}"
