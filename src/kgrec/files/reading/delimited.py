"""Reads CSV, TSV and their relatives, RecBole's atomic files among them."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self, TextIO

import duckdb

from kgrec.errors import InvalidInput, TooLarge
from kgrec.files import limits
from kgrec.files.bad_rows import as_line
from kgrec.files.column_names import RECBOLE_TYPE
from kgrec.files.table import Table
from kgrec.files.workspace import Workspace, literal, read_csv
from kgrec.wording import counted

from . import movielens, text
from .loader import HEADER_ROWS, Loader, check_width, count_rows_above_header, header_of
from .sources import Source

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "::": "'::'", "|": "bars", " ": "spaces"}
STAND_IN = "\x1f"  # for `::`, since Python's reader takes one character

csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_LENGTH))


class Body(NamedTuple):
    """The lines below the header, as UTF-8."""

    path: Path
    first_line: int
    lines: int  # without empty ones at the end
    is_quoted: bool


def read(loader: Loader, source: Source, encoding: str) -> Table:
    with text.opened(source, encoding) as file:
        top = [line for _, line in islice(text.numbered_lines(source, file), HEADER_ROWS)]
        if not "".join(top).strip():
            raise InvalidInput(f"{source.name} is empty.")
        if "\0" in top[0]:
            raise InvalidInput(f"{source.name} is not a table of text, or needs its --encoding named.")
        layout = None if loader.options.header else movielens.layout_of(source.file_name, top[0])
        if layout:
            separator, header, skipped = layout.separator, layout.header, 0
        else:
            separator, header, skipped = _find_header(loader, top)
        check_width(source.name, len(header))
        table = Table(source.name, f"{encoding}, {SEPARATORS[separator]}", header, separator=separator)
        with suppress(csv.Error):
            count_rows_above_header(table, list(_reader(top[:skipped], separator))[:-1])
        path = loader.workspace.new_path()
        lines = _copy(source, file, "".join(top[skipped:]), skipped, path)
    _load(loader, table, Body(path, skipped + 1, lines, is_quoted=not layout and separator != "::"))
    path.unlink()
    table.space_separated = {c for c, name in enumerate(table.header) if name.endswith(":token_seq")}
    table.header = [RECBOLE_TYPE.sub("", name) for name in table.header]
    movielens.reshape(loader.workspace, table)
    return table


def _reader(lines: Iterable[str], separator: str, is_quoted: bool = True, strict: bool = False) -> Reader:
    if separator == "::":
        lines, separator = (line.replace("::", STAND_IN) for line in lines), STAND_IN
    quote = '"' if is_quoted else None
    return csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=strict)


def _find_header(loader: Loader, top: list[str]) -> tuple[str, list[str], int]:
    """Return the separator, the column names, and how many lines come before the data."""
    if given := loader.options.header:
        first = next(line for line in top if line.strip())
        return min(SEPARATORS, key=lambda s: abs(len(next(_reader([first], s))) - len(given))), given, 0
    candidates = []
    for separator in SEPARATORS:
        reader = _reader(top, separator)
        with suppress(csv.Error):
            for cells in reader:
                has_id, known, width = loader.header_score(cells)
                # Any title has spaces, so they separate columns only if every word is a column's name.
                if separator != " " or known == width > 1:
                    candidates.append(((has_id, known, width), separator, header_of(cells), reader.line_num))
    return max(candidates, key=lambda candidate: candidate[0], default=((), ",", top[:1], 1))[1:]


def _copy(source: Source, file: TextIO, block: str, lines_before: int, path: Path) -> int:
    """Copy `block` and the rest of the file, and return the number of the last line that is not empty."""
    lines = last_filled = open_length = 0
    with path.open("w", encoding="utf-8", newline="") as copy:
        while block or (block := file.read(limits.LINE_LENGTH)):
            if open_length + len(block.partition("\n")[0]) > limits.LINE_LENGTH:
                raise text.line_too_long(source, lines_before + lines + 1)
            open_length = len(block.rpartition("\n")[2]) + (0 if "\n" in block else open_length)
            if filled := block.rstrip("\n"):
                last_filled = lines + filled.count("\n") + 1
            lines += block.count("\n")
            copy.write(block)
            block = ""
    return last_filled


def _load(loader: Loader, table: Table, body: Body) -> None:
    """DuckDB is ten times as fast, but counts rows and not lines, and takes every quotation mark as one."""
    quote = literal('"' if body.is_quoted else "")
    dialect = f"delim={literal(table.separator)}, quote={quote}, escape={quote}, new_line='\\n'"
    rows = read_csv(body.path, dict.fromkeys(table.cells, "VARCHAR"), dialect)
    numbered = f"SELECT row_number() OVER () + {body.first_line - 1} AS line, * FROM {rows}"
    whole = replace(table)  # loading may leave columns out of `table`
    with suppress(duckdb.InvalidInputException):
        loader.from_query(table, numbered)
        last = loader.workspace.value(f"SELECT max(line) FROM {table.rows}") or 0
        uncounted = body.first_line + body.lines - 1 - last
        if not uncounted or _count_line_breaks(loader.workspace, table, whole, numbered, uncounted):
            return
        loader.workspace.run(f"DROP TABLE {table.rows}")
    table.header, table.unread = whole.header, []
    loader.from_rows(table, _numbered_rows(loader, whole, body))


def _count_line_breaks(workspace: Workspace, table: Table, whole: Table, rows: str, uncounted: int) -> bool:
    """Correct the rows' lines for cells of several lines, and say whether those explain every line.

    A stray quotation mark swallows a row's worth of separators, so such cells are left to the slow reader.
    """
    separators = f"len(string_split(text, {literal(table.separator)}))"
    is_doubtful = f"{separators} >= {sum(map(bool, whole.header))} OR length(text) > {limits.LINE_LENGTH}"
    broken = workspace.create(
        f"SELECT line AS start, len(string_split(text, chr(10))) - 1 AS breaks, {is_doubtful} AS is_doubtful "
        f"FROM (SELECT line, concat({', '.join(whole.cells)}) AS text FROM ({rows})) "
        "WHERE contains(text, chr(10))"
    )
    if workspace.one(f"SELECT sum(breaks), bool_or(is_doubtful) FROM {broken}") != (uncounted, False):
        return False
    shifts = f"(SELECT start, sum(breaks) OVER (ORDER BY start)::BIGINT AS shift FROM {broken})"
    shifted = f"{table.rows} ASOF LEFT JOIN {shifts} ON line > start"
    workspace.rebuild(table, table.columns, shifted, "line + coalesce(shift, 0)")
    return True


class Lines:
    """A file's lines. Those that a stray quotation mark swallowed can be read again."""

    def __init__(self, file: TextIO, first_line: int) -> None:
        self._file, self._returned = file, deque[str]()
        self.number = first_line  # of the first line in `taken`
        self.taken: list[str] = []

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        self.taken.append(self._returned.popleft() if self._returned else next(self._file))
        return self.taken[-1]

    def finish_row(self, length: int) -> None:
        """End the row after `length` of the lines that were taken, and put the others back."""
        self._returned.extendleft(reversed(self.taken[length:]))
        self.number += length
        self.taken = []


def _numbered_rows(loader: Loader, table: Table, body: Body) -> Iterator[list[int | str]]:
    """Yield each row after its line number. Every other line that has text is reported as a bad row."""
    width = len(table.header)
    with body.path.open(encoding="utf-8") as file:
        lines = Lines(file, body.first_line)
        reader = _reader(lines, table.separator, body.is_quoted, strict=True)
        while True:
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error:
                cells = None
            line, taken = lines.number, lines.taken
            if (cells is None or len(cells) != width or len(taken) > 1) and _is_unquoted(table, taken, cells):
                cells, taken = taken[0].rstrip("\n").split(table.separator), taken[:1]
            lines.finish_row(1 if cells is None else len(taken))
            if cells is None:
                cause = f"a quotation mark is {'never closed' if len(taken) > 1 else 'out of place'}"
                loader.bad_rows.add(table, line, None, cause, taken[0].rstrip("\n"))
            elif len(taken) > 1 and sum(map(len, cells)) > limits.LINE_LENGTH:
                raise TooLarge(
                    f"{table.place(line)} starts a row longer than {limits.LINE_LENGTH:,} characters."
                )
            elif _fits(table, cells):
                yield [line, *cells[:width]]
            elif any(map(str.strip, cells)):
                cause = f"the header has {counted(width, 'column')}, but this row has {len(cells)}"
                loader.bad_rows.add(table, line, None, cause, as_line(table, list(cells)))


def _fits(table: Table, cells: list[str]) -> bool:
    """Say whether a row has a cell for each named column, and nothing beyond the header."""
    width = len(table.header)
    return len(cells) == width or not any(map(str.strip, (*cells[width:], *table.header[len(cells) :])))


def _is_unquoted(table: Table, lines: list[str], cells: list[str] | None) -> bool:
    """Say whether the quotation marks of the first line are plain text, as in `"Sturdy` and `9"`.

    `cells` is what the lines hold if the marks do quote, or None if they cannot.
    """
    first, *others = [line.split(table.separator) for line in lines if line.strip()] or [[]]
    if '"' not in lines[0] or not _fits(table, first):
        return False
    rows = [row for row in others if _fits(table, row)]
    if table.separator == "\t":  # TSV has no quoting, though some writers add it
        return cells is None or not _fits(table, cells) or 2 * len(rows) > len(others)
    # A cell of several lines can have the right number of commas by chance, but it does not look like rows.
    return cells is not None and 2 * sum(_looks_alike(first, row) for row in rows) > len(others)


def _looks_alike(first: list[str], second: list[str]) -> bool:
    def look(cell: str) -> tuple[bool, bool]:
        return " " in cell, any(map(str.isdigit, cell))

    same = [look(a) == look(b) for a, b in zip(first, second, strict=False) if '"' not in a]
    return 2 * sum(same) > len(same)
