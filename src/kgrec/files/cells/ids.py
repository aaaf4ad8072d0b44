"""Ids stay text: `007`, `1e3` and `NA` are what they say."""

from kgrec.files.bad_rows import Check
from kgrec.files.workspace import literal
from kgrec.schema import limits
from kgrec.schema.records import CONTROL_CHARACTER

from .column import Column


def id_of(column: Column) -> str:
    """A data frame writes whole numbers as `17850.0` once the column has a gap, and the gap as `nan`."""
    if not column.table.is_edited_by_hand:
        return column.text
    is_float = column.matches(r"-?\d+\.0+")
    if column.any(f"NOT {is_float} AND lower({column.cell}) <> 'nan'") or not column.any(is_float):
        return column.text
    return f"CASE WHEN {is_float} THEN split_part({column.cell}, '.', 1) END"


def id_checks(column: Column, name: str, required: bool) -> list[Check]:
    """The rules of `records.checked_id`, for the typed column `name`."""
    has_control = f"regexp_matches({name}, {literal(CONTROL_CHARACTER.pattern)})"
    too_long = f"is longer than the limit of {limits.ID_LENGTH} characters"
    checks = [
        Check(column.index, f"length({name}) > {limits.ID_LENGTH}", too_long),
        Check(column.index, has_control, "contains a control character"),
    ]
    return [Check(column.index, f"{name} IS NULL", "is empty"), *checks] if required else checks
