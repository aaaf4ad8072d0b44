"""Reads spreadsheets: each sheet that has cells is a table."""

import re
import zipfile
from collections.abc import Iterator
from datetime import date, time
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook

from kgrec.errors import InvalidInput, TooLarge
from kgrec.files import limits
from kgrec.files.table import Table
from kgrec.files.workspace import LINE_BYTES

from .loader import HEADER_ROWS, Loader, count_rows_above_header, header_of
from .sources import DAMAGE, Source

# A cell that only has a style is an empty tag, which the reader passes over.
_CELL = rb"<(?:\w+:)?c"
_PLACE = rb"""\s(?:[^<>]*?\s)??r\s*=\s*["']"""
FILLED_CELL = re.compile(_CELL + _PLACE + rb"([A-Za-z]+)(\d{1,15})[^<>]*(?<!/)>")
UNPLACED_CELL = re.compile(_CELL + rb"(?=[\s/>])(?!" + _PLACE + rb")")
ANY_CELL = re.compile(_CELL + rb"[\s/>]")
ROW = re.compile(rb"<(?:\w+:)?row(?=[\s/>])(?:" + _PLACE + rb"(\d{1,15}))?")


def read(loader: Loader, source: Source) -> list[Table]:
    tables = []
    try:
        if zipfile.is_zipfile(source.path):
            _check_size(source)
        with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            for name in workbook.sheet_names:
                rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                top = [list(map(_text, row)) for row in rows[:HEADER_ROWS]]
                if not any(map(any, top)):
                    continue
                header, skipped = loader.options.header, 0
                if not header:
                    found = max(top, key=loader.header_score)
                    header, skipped = header_of(found), top.index(found) + 1
                padding = [""] * (len(header) - len(rows[0]))
                label = source.name if len(workbook.sheet_names) == 1 else f"{source.name}/{name}"
                cells = (
                    [n, *map(_text, (row + padding)[: len(header)])]
                    for n, row in enumerate(rows, 1)
                    if n > skipped
                )
                table = Table(label, "workbook", header, unit="row")
                count_rows_above_header(table, top[:skipped][:-1])
                tables.append(loader.from_rows(table, cells))
    except (CalamineError, *DAMAGE) as error:
        raise InvalidInput(f"{source.name} cannot be read as a workbook: {error}.") from None
    if not tables:
        raise InvalidInput(f"{source.name} is empty.")
    return tables


def _text(cell: object) -> str:
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _check_size(source: Source) -> None:
    """A sheet is read whole, as a rectangle, so one far cell can cost gigabytes."""
    with zipfile.ZipFile(source.path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_BYTES:
            limit = f"the limit of {limits.WORKBOOK_BYTES >> 30} GB for a workbook"
            raise TooLarge(f"{source.name} unpacks to more than {limit}; save it as CSV.")
        for name in archive.namelist():
            with archive.open(name) as member:
                if any(cells > limits.SHEET_CELLS for cells in _spans(source, member)):
                    limit = f"the limit of {limits.SHEET_CELLS:,} cells in a sheet"
                    raise TooLarge(f"{source.name} spans more than {limit}; save it as CSV.")


def _spans(source: Source, sheet: IO[bytes]) -> Iterator[int]:
    """Yield how many cells the sheet spans so far. Its own `dimension` may be missing or wrong."""
    width = height = row = in_row = 0
    rest = b""
    while block := sheet.read(2**20):
        block, mark, rest = (rest + block).rpartition(b"<")
        if len(rest := mark + rest) > LINE_BYTES and mark:
            raise TooLarge(f"{source.name} has a cell past the limit of {limits.LINE_LENGTH:,} characters.")
        rest = rest if mark else b""
        if places := FILLED_CELL.findall(block):
            width = max(width, *map(_column_number, {letters for letters, _ in places}))
            height = max(height, *map(int, {digits for _, digits in places}))
        # A cell may leave its place out, and then follows the one before it.
        is_counted = UNPLACED_CELL.search(block)
        parts = ROW.split(block)
        for number, cells in zip([b"", *parts[1::2]], parts[::2], strict=True):
            if number != b"":
                row, in_row = int(number or row + 1), 0
            if is_counted and (in_row := in_row + len(ANY_CELL.findall(cells))):
                width, height = max(width, in_row), max(height, row)
        yield width * height


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[:7].upper())))
