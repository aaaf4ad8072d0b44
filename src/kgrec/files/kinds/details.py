"""What a catalogue's other columns become: attributes, which the graph learns from, or metadata."""

import ast
import json
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from kgrec.files.cells.column import Column
from kgrec.files.cells.numbers import number_of, spelled_with
from kgrec.files.cells.times import iso_speller
from kgrec.files.names import DATE_NAME, METADATA_NAME, PROSE_WORDS, URL, normal

CODE = r"[-+]?0\d.*|\d{16,}|\d+[eE]\d+|\+\d.*|.*\d \d{1,2}( .*)?"  # 007, a barcode, 1e3, a phone number
JUNK_CELLS, JUNK_SHARE = 2, 0.01


class Detail(NamedTuple):
    part: str  # "attributes" or "metadata"
    reading: str
    number: str  # SQL for the cell's number
    text: str  # SQL for the cell's text, which counts where it has no number
    convert: Callable[[str], Any]


def detail_of(column: Column) -> Detail:
    cell, is_words = column.cell, column.index in column.table.space_separated
    is_numeric = f"coalesce({spelled_with(column, '.')}, {spelled_with(column, ',')}) IS NOT NULL"
    values = f"len(string_split({cell}, IF(starts_with({cell}, '['), ',', '|')))"
    filled, numbers, codes, unfit, words = column.summarise(
        f"count() FILTER ({column.has_value})",
        f"count() FILTER ({is_numeric})",
        f"count() FILTER ({column.matches(CODE)} AND {is_numeric})",
        f"count() FILTER ({column.matches(URL)} OR " + column.matches(r"(?s)\[?\s*\{.*\}\s*\]?") + ")",
        f"coalesce(avg(len(string_split({cell}, ' ')) / {values}), 0)",
    )
    is_prose = words > PROSE_WORDS and not is_words
    if METADATA_NAME.fullmatch(normal(column.name)) or 2 * unfit > filled or is_prose:
        return Detail("metadata", "metadata", "NULL", column.text, _structure_or_text)
    if as_iso := iso_speller(column, bool(DATE_NAME.fullmatch(normal(column.name)))):
        return Detail(
            "attributes", "attribute (dates)", "NULL", column.text, lambda c: _values(as_iso(c) or " ")
        )
    junk = filled - numbers
    if not codes and junk < numbers and junk <= max(JUNK_CELLS, JUNK_SHARE * filled):
        text = f"CASE WHEN {column.has_value} THEN {column.text} END"
        return Detail("attributes", "attribute (numbers)", number_of(column), text, _values)
    return Detail("attributes", "attribute", "NULL", column.text, str.split if is_words else _values)


def _structure_or_text(cell: str) -> Any:
    """A list or an object, spelled as JSON or as a data frame prints it."""
    if cell[0] + cell[-1] in ("[]", "{}"):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        with (
            suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            return json.loads(json.dumps(ast.literal_eval(cell)))
    return cell


def _values(cell: str) -> list[Any] | None:
    listed = _structure_or_text(cell)
    values = listed if isinstance(listed, list) else [" ".join(value.split()) for value in cell.split("|")]
    return [value for value in values if value not in ("", None)] or None
