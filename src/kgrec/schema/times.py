"""The one reader of times, for records sent over HTTP, the cells of files and the dates in a catalogue.

A time is Unix seconds. One with no zone is UTC. The patterns and ranges here are also run by DuckDB.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from . import limits

DAY = 86_400
DAY_FIRST, MONTH_FIRST = ORDERS = ("day-first", "month-first")

# 1e11 seconds is the year 5138, and 1e11 milliseconds is 1973. Finer units begin a thousand times higher.
FINER_UNITS = {1e17: 1e9, 1e14: 1e6, 1e11: 1e3}
LAST_DAY = limits.TIMESTAMP + 1 - DAY  # 9999-12-31, which databases write for "never"
SPREADSHEET = "spreadsheet days"
SPREADSHEET_1970 = 25_569  # spreadsheets count days from 1900
# The numbers that spell a date up to 2099, or the last day of 2999 or 9999, as ranges that exclude their end.
CALENDARS: dict[str, list[tuple[float, float]]] = {
    SPREADSHEET: [(SPREADSHEET_1970, 73_051), (401_768, 401_769), (2_958_465, 2_958_466)],
    "%Y%m%d": [(19e6, 21e6), (29_991_231, 29_991_232), (99_991_231, 99_991_232)],
    "%Y%m%d%H%M": [(19e10, 21e10)],
    "%Y%m%d%H%M%S": [(19e12, 21e12), (29_991_231e6, 29_991_232e6), (99_991_231e6, 99_991_232e6)],
}

ZONE_HOURS = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
ZONE_HOURS |= {"msk": 3, "jst": 9, "kst": 9, "aest": 10, "aedt": 11}
ZONE_HOURS |= {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
_MONTHS = "january february march april may june july august september october november december"
MONTHS = {name[:length]: n for n, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, None)}

_GAP = "[ \t\u00a0\u202f]*"
CLOCK = re.compile(
    rf"(?i)T?([0-9]{{1,2}}):([0-9]{{2}})(?::([0-9]{{2}}(?:[.,][0-9]+)?))?{_GAP}(?:([ap])\.?m\.?)?{_GAP}"
    rf"(?:({'|'.join(ZONE_HOURS)})\b)?(?:([-+])([0-9]{{2}}|[0-9]\b):?([0-9]{{2}})?(?: UTC| \([a-z ]+\))?)?"
)
REGION = re.compile(r"(.+) ([A-Z][a-z]+/[A-Za-z_/]+)")  # 2024-03-01 10:00 Europe/Berlin
FILLER = re.compile(r"(?i)\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at|of)\b|(?<=\d)(?:st|nd|rd|th)\b")
DATE_PART = re.compile(r"[^-./,\s年月日]+")
DOTTED = re.compile(r"\d+\. ?\d+\.")
FULL_YEAR = re.compile(r"(?<!\d)[129]\d{3}(?!\d)")
LONGEST_TEXT = 100


class AmbiguousDate(ValueError):
    def __init__(self, text: str) -> None:
        super().__init__("must be Unix seconds, or a date whose day and month cannot be swapped")
        self.text = text


def unix_seconds(value: object) -> float:
    """Read a time that stands alone, as a file's column of that one cell is read."""
    seconds = None
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        try:
            seconds = from_number(float(value))
        except OverflowError:
            pass
        except ValueError:
            seconds = from_text(str(value))
    if seconds is None or not abs(seconds) <= limits.TIMESTAMP:
        raise ValueError("must be Unix seconds, Unix milliseconds or a date such as 2024-01-31T12:00Z")
    return seconds


def calendar_of(number: float) -> str | None:
    """Return the key of `CALENDARS` that a number is spelled in, or None for Unix time."""
    for name, ranges in CALENDARS.items():
        for low, high in ranges:
            if low <= number < high:
                return name
    return None


def from_number(number: float) -> float | None:
    """Read Unix time in any unit, a spreadsheet's day or digits such as 20240301."""
    if 1e8 <= number < 1e11:
        return number  # the usual kind
    if (name := calendar_of(number)) == SPREADSHEET:
        return float(round((number - SPREADSHEET_1970) * DAY))
    if name:
        digits = str(int(number))
        return _from_iso(f"{digits[:8]}T{digits[8:] or '00'}")
    for first, unit in FINER_UNITS.items():
        if abs(number) >= first:
            is_never = LAST_DAY <= number / unit * 1000 < LAST_DAY + DAY
            return number / (unit / 1000 if is_never else unit)
    return number


def from_text(text: str, order: str | None = None) -> float | None:
    """Read ISO 8601 or a local spelling. Without an `order`, `01/02/2024` raises AmbiguousDate."""
    if len(text) > LONGEST_TEXT:
        return None
    if (seconds := _from_iso(text)) is not None:
        return seconds
    day, clock = day_and_clock(text)
    midnight, since_midnight = read_day(day, order or order_of({day: 1})), read_clock(clock)
    return None if midnight is None or since_midnight is None else midnight + since_midnight


def from_full_date(text: str) -> float | None:
    """Read text that is surely one date. `1.2.10` may be a version, so the year must be whole."""
    if len(text) <= LONGEST_TEXT and FULL_YEAR.search(text):
        with suppress(AmbiguousDate):
            return from_text(text)
    return None


def as_iso(seconds: float) -> str:
    """Spell a time in UTC, and midnight as its date alone."""
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z").removesuffix("T00:00:00Z")


def day_and_clock(text: str) -> tuple[str, str]:
    clock = CLOCK.search(text)
    return CLOCK.sub(" ", text, count=1), clock[0] if clock else ""


def order_of(days: Mapping[str, int]) -> str:
    """Return the order that reads more of these days, which come with their counts."""
    readings = {day: (read_day(day, DAY_FIRST), read_day(day, MONTH_FIRST)) for day in days}
    lead = sum(days[day] * ((a is not None) - (b is not None)) for day, (a, b) in readings.items())
    if lead == 0:
        for day, (a, b) in readings.items():
            # Nobody writes the month first with dots.
            if a is not None and b is not None and a != b and not DOTTED.match(day):
                raise AmbiguousDate(day)
    return MONTH_FIRST if lead < 0 else DAY_FIRST


def read_day(text: str, order: str) -> float | None:
    """Read a date that has had its clock taken out."""
    parts = DATE_PART.findall(FILLER.sub("", text).lower())
    if len(parts) != 3 or not all(part.isdecimal() or part in MONTHS for part in parts):
        return _from_iso(text.strip())
    if len(parts[0]) == 4 and parts[0].isdecimal():
        year, month, day = parts
    elif parts[0] in MONTHS or (order == MONTH_FIRST and parts[1] not in MONTHS):
        month, day, year = parts
    else:
        day, month, year = parts
    with suppress(ValueError, OverflowError):
        century = {4: 0, 2: 1900 if int(year) >= 69 else 2000}.get(len(year))
        if century is not None:
            date = datetime(century + int(year), MONTHS.get(month) or int(month), int(day), tzinfo=UTC)
            return date.timestamp()
    return None


def read_clock(text: str) -> float | None:
    """Return the seconds since midnight UTC, which are 0 if there is no clock."""
    if not (found := CLOCK.match(text)):
        return 0.0
    hours, minutes, seconds, half, zone, sign, zone_hours, zone_minutes = found.groups("")
    hour, minute, second = int(hours), int(minutes), float(seconds.replace(",", ".") or 0)
    if (hour, minute, second) > (24, 0, 0) or minute >= 60 or second >= 61:
        return None
    if half:
        hour = hour % 12 + 12 * (half.lower() == "p")
    offset = (int(zone_hours or 0) * 3600 + int(zone_minutes or 0) * 60) * (-1 if sign == "-" else 1)
    return hour * 3600 + minute * 60 + second - (offset if sign else ZONE_HOURS.get(zone.lower(), 0) * 3600)


def _from_iso(text: str) -> float | None:
    with suppress(ValueError, KeyError, OverflowError, OSError):
        region = REGION.fullmatch(text) if "/" in text else None
        moment = datetime.fromisoformat(region[1] if region else text)
        return moment.replace(tzinfo=moment.tzinfo or (ZoneInfo(region[2]) if region else UTC)).timestamp()
    return None
