"""Keeps text intact through a CSV file, whether a spreadsheet or kgrec opens it next.

An apostrophe in front stops a spreadsheet from running `=SUM(A1)`. Apostrophes on both sides stop an import
from trimming ` a` or shortening `7.0`. Text that looks escaped is escaped again, so both are reversible.
Writing happens in Python, and reading in SQL.
"""

import re

from .workspace import literal

SPACES = " \t\r\n\u00a0\ufeff"
_FORMULA = r"'*[=+\-@].*"
_NEEDS_WRAPPING = rf"'*([{SPACES}].*|.*[{SPACES}]|-?\d+\.0+)'*"
_KEPT_AS_TEXT = r'="([^"]*)"'  # how shops' exports stop a spreadsheet from dropping zeros


def _matches(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {literal(pattern)}, 's')"


def escaped(text: str) -> str:
    if text.isalnum():
        return text
    text = text.replace("\r\n", "\n").replace("\r", "\n")  # as any line break is read back
    if re.fullmatch(_NEEDS_WRAPPING, text, re.DOTALL | re.ASCII):
        return f"'{text}'"
    return f"'{text}" if re.fullmatch(_FORMULA, text, re.DOTALL) else text


def unescaped(cell: str) -> str:
    fragile, formula = _matches(cell, f"'(?:{_NEEDS_WRAPPING})'"), _matches(cell, f"'{_FORMULA}")
    return (
        f"CASE WHEN NOT starts_with({cell}, '''') THEN {cell} "
        f"WHEN {fragile} THEN {cell}[2:-2] WHEN {formula} THEN {cell}[2:] ELSE {cell} END"
    )


def trimmed(cell: str) -> str:
    """Return SQL for a cell without its padding, and NULL if nothing else is there."""
    is_untidy = f"regexp_matches({cell}, {literal(f'^[{SPACES}=]|[{SPACES}]$')})"
    unwrapped = f"regexp_replace(trim({cell}, {literal(SPACES)}), {literal(f'^{_KEPT_AS_TEXT}$')}, '\\1')"
    return f"CASE WHEN {is_untidy} THEN nullif({unwrapped}, '') ELSE {cell} END"
