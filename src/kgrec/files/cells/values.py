"""Reads the cells of attributes: lists, paths such as `Home > Kitchen`, and JSON."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from kgrec.files.column_names import LIST_NAME, fact_of, normal

from .column import Column

BARS = re.compile(r"\|")
COMMAS = re.compile(r"\||(?<!\\)[,;]")  # WooCommerce writes a comma inside a value as `\,`


def plain_number(number: float) -> float:
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def structure_or_text(cell: str) -> Any:
    """Parse a list or an object, spelled as JSON or as a data frame prints it. Other text stays."""
    if cell[0] + cell[-1] in ("[]", "{}"):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        with (
            suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            return json.loads(json.dumps(ast.literal_eval(cell)))
    return cell


def values_of(cell: str, separators: re.Pattern[str] = BARS) -> list[Any] | None:
    values = structure_or_text(cell or " ")
    if not isinstance(values, list):
        values = [" ".join(value.replace("\\,", ",").split()) for value in separators.split(cell)]
    return [value for value in values if value not in ("", None)] or None


def is_comma_list(column: Column) -> bool:
    """Say whether commas separate values: by the name, or since the same parts recur in varying company."""
    cell = column.cell
    if not column.any(f"regexp_matches({cell}, '[,;]')") or column.any(f"contains({cell}, '|')"):
        return False
    if LIST_NAME.fullmatch(normal(column.name)):
        return True
    if fact_of(column.name) == "brand" or column.any(f"regexp_matches({cell}, '>|, .* (&|and) ')"):
        return False
    cells = f"SELECT DISTINCT {cell}, string_split({cell}, ',') AS parts FROM {column.table.rows}"
    parts = f"SELECT trim(unnest(parts)) AS part, len(parts) AS size, parts[1] AS first FROM ({cells})"
    # `Austin, TX` and `Smith, Ann` have parts that recur too, but each keeps to its own place.
    moves = "min(size) < max(size) OR (bool_or(part = first) AND bool_or(part <> first))"
    by_part = f"SELECT {moves} AS moves FROM ({parts}) GROUP BY part HAVING max(size) > 1"
    return (column.workspace.value(f"SELECT avg(moves::INTEGER) FROM ({by_part})") or 0) >= 0.4


def levels_of(name: str, values: list[Any]) -> list[Any]:
    """Return the values with what lies above them: `Home` and `Home > Kitchen` for the latter."""
    marks = r"\s+>\s+|(?<=\w)>(?=\w)"
    if fact_of(name) == "category":
        marks += r"|(?<=\w)\.(?=\w)" if normal(name).endswith("code") else r"|(?<=\w)/(?=\w)| / "
    levels = []
    for value in values:
        if isinstance(value, str):
            levels += [value[: mark.start()] for mark in re.finditer(marks, value)][:10]
        levels.append(value)
    return (
        [level for place, level in enumerate(levels) if level not in levels[:place]]
        if len(levels) > len(values)
        else values
    )
