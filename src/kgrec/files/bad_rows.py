"""A bad row stops the import or, on request, goes to a side file."""

import csv
import os
import re
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from kgrec.errors import InvalidInput
from kgrec.wording import shown

from .table import Table
from .workspace import Workspace
from .writing import cells_of

HEADER = ("file", "line", "column", "cause", "row")
CELL_ENDS = re.compile(r"""[,;|\t"'\r\n]+|::""")


class Check(NamedTuple):
    column: int
    fails: str  # SQL
    cause: str


class BadRows:
    def __init__(self, workspace: Workspace, skip: bool) -> None:
        self._workspace, self._skip, self._path = workspace, skip, workspace.new_path()
        self.count = 0

    def __enter__(self) -> None:
        self._file = self._path.open("w", encoding="utf-8", errors="backslashreplace", newline="")
        self._writer = csv.writer(self._file)
        self._writer.writerow(HEADER)

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, table: Table, line: int, column: int | None, cause: str, row: str) -> None:
        if not self._skip:
            raise InvalidInput(f"{table.place(line, column)}: {cause}.")
        name = None if column is None else table.header[column]
        self._writer.writerow(cells_of((table.name, table.number(line), name, cause, row)))
        table.skipped["bad"] += 1
        self.count += 1

    def add_failures(self, table: Table, typed: str, checks: list[Check]) -> None:
        """Report the rows of `typed` whose `problem` is the position of a failed check."""
        if not self._workspace.any(typed, "problem IS NOT NULL"):
            return
        failed = f"SELECT line, problem FROM {typed} WHERE problem IS NOT NULL"
        if not self._skip:
            failed += " ORDER BY line LIMIT 1"
        query = (
            f"SELECT line, problem, {', '.join(table.cells)} FROM ({failed}) JOIN {table.rows} USING (line)"
        )
        for line, problem, *cells in self._workspace.rows(f"{query} ORDER BY line"):
            column, _, cause = checks[problem]
            subject = "the cell" if cells[column] is None else shown(cells[column])
            self.add(table, line, column, f"{subject} {cause}", as_line(table, cells))

    def save(self, path: Path) -> None:
        shutil.copyfile(self._path, path)


def words_in(side_file: Path) -> Iterator[str]:
    """Yield whatever may be an id in a side file's rows."""
    for *_, row in _rows_of(side_file):
        yield from _words(row)


def redact(side_file: Path, ids: set[str] | None = None) -> None:
    """Keep only the place of each bad row, or of those that have one of the ids."""
    before = side_file.stat()  # its age decides when it is removed
    rows = [
        row if ids and ids.isdisjoint(_words(row[-1])) else [*row[:3], "removed when a user was erased", ""]
        for row in _rows_of(side_file)
    ]
    with side_file.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([HEADER, *rows])
    os.utime(side_file, (before.st_atime, before.st_mtime))


def _words(row: str) -> Iterator[str]:
    for cell in CELL_ENDS.split(row):
        yield from (cell.strip(), *cell.split())


def _rows_of(side_file: Path) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)
    with side_file.open(encoding="utf-8", errors="replace", newline="") as file:
        yield from filter(None, islice(csv.reader(file), 1, None))


def first_failure(checks: list[Check]) -> str:
    """Return SQL for the position of the first check that a row fails."""
    cases = " ".join(f"WHEN {check.fails} THEN {position}" for position, check in enumerate(checks))
    return f"(CASE {cases} END)::TINYINT"


def as_line(table: Table, cells: list[str | None]) -> str:
    def quoted(cell: str) -> str:
        return '"' + cell.replace('"', '""') + '"' if {*cell} & {*table.separator, '"', "\n"} else cell

    return table.separator.join(quoted(cell or "") for cell in cells)
