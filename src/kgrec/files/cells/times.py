"""Reads a column of times by the rules of `schema.times`, at the speed of SQL.

DuckDB reads numbers and ISO 8601 itself. Other text is split into days and clocks, of which even a long file
has few distinct ones, and Python reads each of those once.
"""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import duckdb

from kgrec.errors import InvalidInput
from kgrec.files.workspace import literal
from kgrec.schema import times
from kgrec.schema.times import CALENDARS, DAY, LAST_DAY, SPREADSHEET, SPREADSHEET_1970

from .column import Column
from .numbers import number_of

ISO = (
    r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?"
    r"(Z|[-+]\d\d(:?\d\d)?| UTC| [A-Z][a-z]+/[A-Za-z_/]+)?)?"
)
SPACED_OFFSET = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [-+]\d{4}"  # as Ruby, and so Shopify, writes times
ZERO_DATE = r"0+[-./]0+[-./]0+([T ][0:.]+Z?)?"  # how MySQL and SAP write "no date"
NO_DATE = "(-1, 0, 1, 9999, 99999, 999999, 9999999, 99999999)"  # among numbers that spell dates
FIRST_DAY = datetime.min.replace(tzinfo=UTC).timestamp()
SMALL = 1e8  # Unix time reached it in 1973
MOST_TYPOS, TYPO_SHARE = 10, 0.1


class Times(NamedTuple):
    seconds: str  # SQL for each cell's time, or NULL where it has none
    reading: str  # its name in the summary
    is_placeholder: str = "false"  # SQL for the cells that say that there is no time


def times_of(column: Column, spelling: str | None) -> Times:
    """Choose how to read a column. `spelling` is the user's `--time-format`."""
    is_zero = column.matches(ZERO_DATE)
    if spelling and "%" in spelling:
        return Times(_by_pattern(column, spelling), spelling, is_zero)
    is_number = f"try_cast(replace({column.cell}, ',', '.') AS DOUBLE) IS NOT NULL"
    grouped = column.matches(r"\d{1,3}([,.' \x{a0}\x{202f}]\d{3}){2,}")
    is_text = f"NOT {is_number} AND NOT {grouped} AND {column.has_value}"
    if not column.any(is_text):
        return _from_numbers(column, number_of(column), spelling)
    seconds, reading = _from_text(column, is_text, spelling)
    if not column.any(f"{is_number} AND {column.has_value}"):
        return Times(seconds, reading, is_zero)
    numbers = _from_numbers(column, f"try_cast(replace({column.cell}, ',', '.') AS DOUBLE)", spelling)
    return Times(
        f"CASE WHEN {is_text} THEN {seconds} WHEN {column.has_value} THEN {numbers.seconds} END",
        f"{reading}, {numbers.reading}",
        f"({is_zero} OR {numbers.is_placeholder})",
    )


def _by_pattern(column: Column, pattern: str) -> str:
    try:
        column.workspace.run(f"SELECT try_strptime('', {literal(pattern)})")
    except duckdb.InvalidInputException:
        raise InvalidInput(f"The time format {pattern!r} is not a valid strptime pattern.") from None
    return f"epoch(try_strptime({column.cell}, {literal(pattern)}))"


def _from_numbers(column: Column, number: str, spelling: str | None) -> Times:
    """Read each number as `times.from_number` does, unless the column is only a count of seconds."""
    if spelling in ("seconds", "milliseconds"):
        return Times(f"{number} / {1 if spelling == 'seconds' else 1000}", f"Unix {spelling}")
    if spelling == "spreadsheet":
        return Times(_by_calendar(number, SPREADSHEET), SPREADSHEET)
    (high,) = column.summarise(f"coalesce(max(abs({number})), 0)")
    unix = Times(number, "Unix seconds")
    if high >= min(times.FINER_UNITS):
        unix = Times(_by_unit(number), "Unix milliseconds or finer")
    if not column.any(_is_in(number, *CALENDARS)):
        return unix
    is_placeholder = f"coalesce({number} IN {NO_DATE}, false)"
    is_stray = f"{number} < {SMALL} AND NOT {is_placeholder} AND NOT {_is_in(number, *CALENDARS)}"
    strays, *dates = column.summarise(
        f"count(DISTINCT {number}) FILTER ({is_stray})",
        *(f"count(DISTINCT {number}) FILTER ({_is_in(number, name)})" for name in CALENDARS),
    )
    if strays > min(sum(dates), max(MOST_TYPOS, TYPO_SHARE * sum(dates))):
        return unix
    used = [name for name, count in zip(CALENDARS, dates, strict=True) if count]
    cases = " ".join(f"WHEN {_is_in(number, name)} THEN {_by_calendar(number, name)}" for name in used)
    return Times(
        f"CASE {cases} WHEN {number} >= {SMALL} THEN {unix.seconds} END", ", ".join(used), is_placeholder
    )


def _is_in(number: str, *calendars: str) -> str:
    ranges = (span for name in calendars for span in CALENDARS[name])
    return "(" + " OR ".join(f"{number} >= {low} AND {number} < {high}" for low, high in ranges) + ")"


def _by_calendar(number: str, name: str) -> str:
    if name == SPREADSHEET:
        return f"round(({number} - {SPREADSHEET_1970}) * {DAY})"
    return f"epoch(try_strptime(floor({number})::BIGINT::VARCHAR, '{name}'))"


def _by_unit(number: str) -> str:
    cases = " ".join(
        f"WHEN floor({number} / {unit / 1000} / {DAY}) = {LAST_DAY // DAY} THEN {unit / 1000} "
        f"WHEN abs({number}) >= {first} THEN {unit}"
        for first, unit in times.FINER_UNITS.items()
    )
    return f"{number} / CASE {cases} ELSE 1 END"


def _from_text(column: Column, is_text: str, spelling: str | None) -> tuple[str, str]:
    """Return SQL for the seconds of the cells that are not numbers, and the name of the reading."""
    workspace, table = column.workspace, column.table
    iso = (
        f"CASE WHEN {column.matches(ISO)} THEN epoch(try_cast({column.cell} AS TIMESTAMPTZ)) "
        f"WHEN {column.matches(SPACED_OFFSET)} "
        f"THEN epoch(try_strptime({column.cell}, '%Y-%m-%d %H:%M:%S %z')) END"
    )
    is_local = f"{iso} IS NULL AND {is_text}"
    if not column.any(is_local):
        return iso, "ISO 8601"
    cell, pattern = f"left({column.cell}, {times.LONGEST_TEXT})", literal(times.CLOCK.pattern)
    split = workspace.create(
        f"SELECT *, IF({is_local}, regexp_replace({cell}, {pattern}, ' '), NULL) AS day, "
        f"regexp_extract({cell}, {pattern}) AS clock FROM {table.rows}"
    )
    counts = f"SELECT day, count() FROM {split} WHERE day NOT NULL GROUP BY day ORDER BY min(line)"
    days = dict(workspace.rows(counts))
    try:
        order = spelling if spelling in times.ORDERS else times.order_of(days)
    except times.AmbiguousDate as error:
        raise _ambiguity(column, f"regexp_replace({cell}, {pattern}, ' ') = {literal(error.text)}") from None
    types = {"text": "VARCHAR", "seconds": "DOUBLE"}
    midnights = workspace.load(((day, times.read_day(day, order)) for day in days), types)
    distinct = workspace.rows(f"SELECT DISTINCT clock FROM {split} WHERE day NOT NULL AND clock <> ''")
    clocks = workspace.load(((clock, times.read_clock(clock)) for (clock,) in distinct), types)
    workspace.run(f"DROP TABLE {table.rows}")
    table.rows = workspace.create(
        f"SELECT line, {', '.join(table.cells)}, d.seconds + IF(clock = '', 0, c.seconds) AS local_time "
        f"FROM {split} LEFT JOIN {midnights} d ON d.text = day LEFT JOIN {clocks} c ON c.text = clock "
        "ORDER BY line"
    )
    workspace.run(f"DROP TABLE {split}")
    return f"coalesce(local_time, {iso})", f"dates, {order}"


def _ambiguity(column: Column, condition: str) -> InvalidInput:
    return column.ambiguity(condition, "can be read two ways; choose --time-format day-first or month-first")


def iso_speller(column: Column, is_named_as_date: bool) -> Callable[[str], str | None] | None:
    """Return what respells the cells of a catalogue's column as ISO dates, or None if it holds no dates.

    `1.2.10` may be a version and `45352` a price, so those count only under a name such as `release_date`.
    """
    could_be_date = column.matches(r".*\d.*" if is_named_as_date else r".*\w[-./, 年]+\w+[-./, 月]+\w.*")
    is_filled = f"{column.has_value} AND NOT {column.matches(ZERO_DATE)}"
    is_filled += f" AND NOT coalesce(try_cast({column.cell} AS DOUBLE) IN {NO_DATE}, false)"
    is_candidate = f"{is_filled} AND {could_be_date} AND length({column.cell}) <= {times.LONGEST_TEXT}"
    filled, candidates = column.summarise(f"count() FILTER ({is_filled})", f"count() FILTER ({is_candidate})")
    if 2 * candidates <= filled:
        return None
    rows = f"FROM {column.table.rows} WHERE {is_candidate} GROUP BY 1 ORDER BY min(line)"
    cells: dict[str, int] = dict(column.workspace.rows(f"SELECT {column.cell}, count() {rows}"))
    if not is_named_as_date:
        cells = {c: n for c, n in cells.items() if times.FULL_YEAR.search(c) or any(map(str.isalpha, c))}
    spelling = column.options.time_format or ""
    dates = {cell: at for cell in cells if (at := _by_python_pattern(cell, spelling)) is not None}
    others = {cell: count for cell, count in cells.items() if cell not in dates}
    readable = (n for c, n in others.items() if any(_date(c, order) is not None for order in times.ORDERS))
    if 2 * (sum(map(cells.__getitem__, dates)) + sum(readable)) <= filled:
        return None
    order = _order_in_catalogue(column, others, spelling)
    dates |= {cell: at for cell in others if (at := _date(cell, order)) is not None}
    blanks = f"SELECT DISTINCT {column.cell} FROM {column.table.rows} WHERE NOT ({is_filled})"
    spelled: dict[str, str | None] = {cell: None for (cell,) in column.workspace.rows(blanks)}
    spelled |= {cell: times.as_iso(at) for cell, at in dates.items() if not re.fullmatch(ISO, cell)}
    return lambda cell: spelled.get(cell, cell)


def _by_python_pattern(cell: str, spelling: str) -> float | None:
    if "%" in spelling:
        with suppress(ValueError, re.PatternError):
            moment = datetime.strptime(cell, spelling)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def _date(cell: str, order: str) -> float | None:
    """Read a catalogue's cell. Years and Unix times stay numbers, which filters compare as they are."""
    try:
        number = float(cell)
    except ValueError:
        seconds = times.from_text(cell, order)
        return seconds if seconds is not None and FIRST_DAY <= seconds < LAST_DAY + DAY else None
    return times.from_number(number) if times.calendar_of(number) else None


def _order_in_catalogue(column: Column, cells: dict[str, int], spelling: str) -> str:
    """The column's own dates come first, since `--time-format` may be meant for another file."""
    days, firsts = Counter[str](), dict[str, str]()
    for cell, count in cells.items():
        day, _ = times.day_and_clock(cell)
        days[day] += count
        firsts.setdefault(day, cell)
    try:
        return times.order_of(days)
    except times.AmbiguousDate as error:
        if spelling in times.ORDERS:
            return spelling
        raise _ambiguity(column, f"{column.cell} = {literal(firsts[error.text])}") from None
