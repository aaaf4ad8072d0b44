"""Reads numbers as people write them: `4.5`, `4,5`, `1.234,50 €`, `$1,234.50`, `15.00 USD`."""

from kgrec.files.workspace import literal

from .column import Column

CURRENCY = (
    "(USD|EUR|GBP|CAD|AUD|NZD|CHF|JPY|CNY|HKD|SGD|TWD|KRW|INR|IDR|MYR|PHP|THB|VND|PKR|SEK|NOK|DKK|ISK|PLN|CZK"
    "|HUF|RON|BGN|UAH|RUB|TRY|ILS|AED|SAR|EGP|NGN|KES|ZAR|BRL|MXN|ARS|CLP|COP|PEN)"
)
# A currency's code needs its space, since `PEN12` is a model.
DECORATION = f"^{CURRENCY}[ \u00a0]|[ \u00a0]{CURRENCY}$|[ \u00a0\u202f'’$€£¥₹%]"
OTHER_DIGITS = "'−０１２３４５６７８９．，', '-0123456789.,'"
# With this decimal mark: digits that may be grouped by the other mark.
PATTERNS = {
    ".": r"[-+]?(\d+|[1-9]\d{0,2}(,\d\d)*(,\d{3})+)?(\.\d*)?([eE][-+]?\d+)?",
    ",": r"[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)?(,\d*)?([eE][-+]?\d+)?",
}


def number_of(column: Column) -> str:
    """Return SQL for each cell's number, or NULL where it has none."""
    mark = column.options.decimal
    # Files that separate cells with semicolons come from places where 1.234 is over a thousand.
    is_local = mark == "," or (mark is None and column.table.separator == ";")
    plain = f"try_cast({column.cell} AS DOUBLE)"
    is_plain = column.matches(r"-?\d+") if is_local else f"{plain} IS NOT NULL"
    if not column.any(f"NOT {is_plain} AND {column.has_value}"):
        return f"CASE WHEN NOT isnan({plain}) THEN {plain} END"
    dot, comma = (spelled_with(column, mark) for mark in ".,")
    if mark is None:
        only_dot, only_comma = (
            f"{dot} IS NOT NULL AND {comma} IS NULL",
            f"{comma} IS NOT NULL AND {dot} IS NULL",
        )
        dots, commas = column.summarise(f"count() FILTER ({only_dot})", f"count() FILTER ({only_comma})")
        mark = "," if commas > dots else "."
        is_open = f"{dot} <> {comma}" + ("" if is_local else f" AND contains({column.cell}, ',')")
        if bool(dots) == bool(commas) and column.any(is_open):
            raise column.ambiguity(is_open, "can be read two ways; choose with --decimal . or --decimal ,")
        return f"coalesce({dot}, {comma})" if mark == "." else f"coalesce({comma}, {dot})"
    return dot if mark == "." else comma


def spelled_with(column: Column, mark: str) -> str:
    bare = f"regexp_replace(translate({column.cell}, {OTHER_DIGITS}), {literal(DECORATION)}, '', 'g')"
    digits = f"replace({bare}, ',', '')" if mark == "." else f"replace(replace({bare}, '.', ''), ',', '.')"
    is_number = f"regexp_full_match({bare}, {literal(PATTERNS[mark])})"
    return f"(CASE WHEN {is_number} THEN try_cast({digits} AS DOUBLE) END)"
