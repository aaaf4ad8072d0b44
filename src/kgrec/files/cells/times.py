"""Times as Unix seconds: from Unix time, ISO 8601, local spellings or a spreadsheet's day numbers."""

import duckdb

from kgrec.errors import InvalidInput
from kgrec.files.workspace import literal
from kgrec.schema.records import FIRST_MILLISECOND_TIMESTAMP

from .column import Column
from .numbers import number_of

DAY = 86_400
SPREADSHEET_1970 = 25_569  # spreadsheets count days from 1900
SPREADSHEET_2100 = 73_051

CLOCK = (
    r"(?i)T?(\d{1,2}):(\d\d)(:\d\d(?:[.,]\d+)?)?"
    r"[\s\x{202f}]*(?:([ap])\.?m\.?)?"
    r"\s*(?:Z|UTC|GMT)?(?:([-+]\d\d):?(\d\d)?)?"
)
FILLER = r"(?i)\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at|of)\b|(\d)(?:st|nd|rd|th)\b"
NAMED_MONTHS = [
    f.replace("M", month) for f in ("%d M %y", "%d M %Y", "M %d %Y", "%Y M %d") for month in ("%b", "%B")
]
ORDERS = {"day-first": ["%d %m %y", "%d %m %Y"], "month-first": ["%m %d %y", "%m %d %Y"]}


def time_of(column: Column, spelling: str | None) -> tuple[str, str]:
    """SQL for each cell's time, or NULL where it has none, and the name of the reading."""
    if spelling and "%" in spelling:
        return _by_pattern(column, spelling), spelling
    is_number = f"try_cast(replace({column.cell}, ',', '.') AS DOUBLE) IS NOT NULL"
    grouped = column.matches(r"\d{1,3}([,.' \x{a0}\x{202f}]\d{3}){2,}")
    is_text = f"NOT {is_number} AND NOT {grouped} AND {column.has_value}"
    if not column.any(is_text):
        return _from_numbers(column, number_of(column), spelling)
    seconds, reading = _from_text(column, spelling)
    if not column.any(f"{is_number} AND {column.has_value}"):
        return seconds, reading
    number, unit = _from_numbers(column, f"try_cast({column.cell} AS DOUBLE)", spelling)
    return (
        f"CASE WHEN {is_text} THEN {seconds} WHEN {column.has_value} THEN {number} END",
        f"{reading}, {unit}",
    )


def _by_pattern(column: Column, pattern: str) -> str:
    try:
        column.workspace.run(f"SELECT try_strptime('', {literal(pattern)})")
    except duckdb.InvalidInputException:
        raise InvalidInput(f"The time format {pattern!r} is not a valid strptime pattern.") from None
    return f"epoch(try_strptime({column.cell}, {literal(pattern)}))"


def _from_numbers(column: Column, number: str, spelling: str | None) -> tuple[str, str]:
    if spelling in ("seconds", "milliseconds"):
        return f"{number} / {1 if spelling == 'seconds' else 1000}", f"Unix {spelling}"
    low, high = column.summarise(f"coalesce(min({number}), 0)", f"coalesce(max({number}), 0)")
    if spelling == "spreadsheet" or SPREADSHEET_1970 <= low <= high < SPREADSHEET_2100:
        return f"round(({number} - {SPREADSHEET_1970}) * {DAY})", "spreadsheet days"
    for pattern, scale in (("%Y%m%d", 1), ("%Y%m%d%H%M%S", 1e6)):
        if 19_000_000 * scale < low <= high < 21_000_000 * scale:
            return f"epoch(try_strptime({number}::BIGINT::VARCHAR, '{pattern}'))", pattern
    if high < FIRST_MILLISECOND_TIMESTAMP:
        return number, "Unix seconds"
    # Milliseconds, microseconds and nanoseconds each begin a thousand times higher.
    units = " ".join(
        f"WHEN {number} >= {FIRST_MILLISECOND_TIMESTAMP * 1000**n} THEN 1e{3 * n + 3}" for n in (2, 1, 0)
    )
    return f"{number} / CASE {units} ELSE 1 END", "Unix milliseconds or finer"


def _from_text(column: Column, spelling: str | None) -> tuple[str, str]:
    starts_with_year = column.matches(r"\d{4}\D.*")
    iso = f"CASE WHEN {starts_with_year} THEN epoch(try_cast({column.cell} AS TIMESTAMPTZ)) END"
    if not column.any(f"{iso} IS NULL AND {column.has_value}"):
        return iso, "ISO 8601"
    order = spelling if spelling in ORDERS else _day_or_month_first(column)
    date = f"CASE WHEN {starts_with_year} THEN {_date(column, ['%Y %m %d', '%Y %b %d'])} "
    date += f"ELSE {_date(column, [*ORDERS[order], *NAMED_MONTHS])} END"
    return f"coalesce({iso}, {date} + {_clock(column)})", f"dates, {order}"


def _day_or_month_first(column: Column) -> str:
    day_first, month_first = (_date(column, formats) for formats in ORDERS.values())
    days, months = column.summarise(f"count({day_first})", f"count({month_first})")
    # Nobody writes the month first with dots.
    is_open = f"{day_first} <> {month_first} AND NOT " + column.matches(r"\d+\. ?\d+\..*")
    if days == months and column.any(is_open):
        raise column.ambiguity(is_open, "can be read two ways; choose --time-format day-first or month-first")
    return "month-first" if months > days else "day-first"


def _date(column: Column, formats: list[str]) -> str:
    words = (
        f"regexp_replace(regexp_replace({column.cell}, {literal(CLOCK)}, ' '), {literal(FILLER)}, '\\1', 'g')"
    )
    spaced = f"trim(regexp_replace({words}, '[-./,\\s\\x{{a0}}\\x{{202f}}年月日]+', ' ', 'g'))"
    return f"epoch(try_strptime({spaced}, [{', '.join(map(literal, formats))}]))"


def _clock(column: Column) -> str:
    """Seconds since midnight UTC: 0 if there is no time of day, and NULL if it is impossible."""
    found = f"regexp_extract({column.cell}, {literal(CLOCK)}, ['h', 'm', 's', 'half', 'zone_h', 'zone_m'])"
    hour, minute, second, zone_hours, zone_minutes = (
        f"coalesce(try_cast(replace(ltrim(({found}).{part}, ':'), ',', '.') AS DOUBLE), 0)"
        for part in ("h", "m", "s", "zone_h", "zone_m")
    )
    hour_of_day = (
        f"CASE lower(({found}).half) WHEN 'a' THEN {hour} % 12 WHEN 'p' THEN {hour} % 12 + 12 ELSE {hour} END"
    )
    offset = f"{zone_hours} * 3600 + {zone_minutes} * IF(starts_with(({found}).zone_h, '-'), -60, 60)"
    return (
        f"CASE WHEN {hour} < 24 AND {minute} < 60 AND {second} < 61 "
        f"THEN {hour_of_day} * 3600 + {minute} * 60 + {second} - ({offset}) END"
    )
