"""Reads JSON and JSON Lines: each object is a row."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from kgrec.errors import InvalidInput, TooLarge
from kgrec.files import limits
from kgrec.files.column_names import SURE_NAMES, recognised
from kgrec.files.table import Table

from . import text
from .loader import Loader, check_width, header_of
from .sources import Source

KEPT_WHOLE = ("attributes", "metadata")


def read(loader: Loader, source: Source, encoding: str) -> Table:
    with text.opened(source, encoding) as file:
        is_lines = _is_object_per_line(source, file)
    with text.opened(source, encoding) as file:
        if is_lines:
            table = Table(source.name, f"JSON Lines, {encoding}", [])
            return loader.from_rows(table, rows_of(loader, table, _lines(loader, table, source, file)))
        table = Table(source.name, f"JSON, {encoding}", [], unit="record")
        return loader.from_rows(table, rows_of(loader, table, enumerate(_document(source, file), 1)))


def _is_object_per_line(source: Source, file: TextIO) -> bool:
    start = file.read(2 * limits.LINE_LENGTH).lstrip()
    if source.file_name.endswith((".jsonl", ".ndjson")):
        return not start.startswith("[")
    return bool(re.match(r"\{.*\} *\n\s*\{", start))


def _parsed(place: str, content: str) -> Any:
    try:
        return json.loads(content)
    except RecursionError:
        raise too_deep(place) from None


def _lines(loader: Loader, table: Table, source: Source, file: TextIO) -> Iterator[tuple[int, Any]]:
    for number, line in text.numbered_lines(source, file):
        if line.strip():
            try:
                yield number, _parsed(table.place(number), line)
            except ValueError as error:
                loader.bad_rows.add(table, number, None, _syntax(error), line.rstrip("\n"))


def _document(source: Source, file: TextIO) -> list[Any]:
    """Read a list of records, an object around one such list, or a single record."""
    if source.path.stat().st_size > limits.JSON_BYTES:
        limit = f"the limit of {limits.JSON_BYTES >> 20} MB for one JSON document"
        raise TooLarge(f"{source.name} is larger than {limit}; save it as JSON Lines.")
    content = file.read()
    try:
        document = _parsed(source.name, content) if content.strip() else []
    except ValueError as error:
        raise InvalidInput(f"{source.name}, line {getattr(error, 'lineno', 1)}: {_syntax(error)}.") from None
    if isinstance(document, dict):
        lists = {k: v for k, v in document.items() if isinstance(v, list) and v and isinstance(v[0], dict)}
        if any(recognised(key) in SURE_NAMES["order_id"] for key in document):
            return [document]  # one order, with its lines
        if len(lists) > 1:
            raise InvalidInput(
                f"{source.name} has several lists, {', '.join(map(repr, lists))}; save each alone."
            )
        document = next(iter(lists.values()), document)
    return document if isinstance(document, list) else [document]


def _syntax(error: ValueError) -> str:
    cause = (
        f"{error.msg} at character {error.colno}"
        if isinstance(error, json.JSONDecodeError)
        else "a huge number"
    )
    return f"this is not valid JSON ({cause})"


def rows_of(loader: Loader, table: Table, records: Iterable[tuple[int, Any]]) -> Iterator[list[Any]]:
    """Yield a row for each numbered record, and add its new names to the header."""
    columns: dict[str, int] = {}
    for number, record in records:
        _check_depth(table, number, record, 1)
        if not isinstance(record, dict):
            loader.bad_rows.add(table, number, None, "this is not a JSON object", json.dumps(record)[:1000])
            continue
        cells = dict(_cells(record, ""))
        for name in cells:
            if name not in columns:
                columns[name] = len(columns)
                table.header += header_of([name])
                check_width(table.name, len(columns))
        yield [number, *map(cells.get, columns)]


def _cells(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    """`{"user": {"id": 7}}` is the column `user.id`. Lists stay JSON."""
    for name, value in record.items():
        if isinstance(value, dict) and name not in KEPT_WHOLE:
            yield from _cells(value, f"{prefix}{name}.")
        elif isinstance(value, dict | list | bool):
            yield prefix + name, json.dumps(value, ensure_ascii=False)
        else:
            yield prefix + name, value


def _check_depth(table: Table, number: int, value: Any, depth: int) -> None:
    if isinstance(value, dict | list):
        if depth > limits.JSON_DEPTH:
            raise too_deep(table.place(number))
        for part in value.values() if isinstance(value, dict) else value:
            _check_depth(table, number, part, depth + 1)


def too_deep(place: str) -> TooLarge:
    return TooLarge(f"{place} is nested deeper than the limit of {limits.JSON_DEPTH} levels.")
