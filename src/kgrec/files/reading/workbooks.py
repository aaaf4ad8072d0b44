"""Reads spreadsheets: each sheet that has cells is a table."""

import re
import zipfile
from datetime import date, time

from python_calamine import CalamineError, CalamineWorkbook

from kgrec.errors import InvalidInput, TooLarge
from kgrec.files import limits
from kgrec.files.table import Table

from .loader import HEADER_ROWS, Loader, count_rows_above_header, header_of
from .sources import DAMAGE, Source

LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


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
                label = source.name if len(workbook.sheet_names) == 1 else f"{source.name}/{name}"
                cells = ([n, *map(_text, row[: len(header)])] for n, row in enumerate(rows, 1) if n > skipped)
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
                found = LAST_CELL.search(member.read(4096))
            if found:
                width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(found[1])))
                if width * int(found[2]) > limits.SHEET_CELLS:
                    limit = f"the limit of {limits.SHEET_CELLS:,} cells in a sheet"
                    raise TooLarge(f"{source.name} spans more than {limit}; save it as CSV.")
