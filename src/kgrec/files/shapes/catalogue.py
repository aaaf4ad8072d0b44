"""Prepares lists of items and users, whose other columns become attributes or metadata."""

import ast
import json
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

from pydantic import ValidationError

from kgrec.errors import InvalidInput, cause_of
from kgrec.files.bad_rows import Check, as_line
from kgrec.files.cells.column import Column
from kgrec.files.cells.numbers import number_of, spelled_with
from kgrec.files.cells.times import iso_speller
from kgrec.files.column_names import DATE_NAME, METADATA_NAME, PROSE_WORDS, URL, normal
from kgrec.files.columns import MappedTable, no_column
from kgrec.files.known_ids import KnownIds
from kgrec.files.reading.loader import Loader
from kgrec.files.workspace import Workspace
from kgrec.store.catalogue import RECORDS
from kgrec.store.changes import Kind
from kgrec.store.imports.edits import DETAILS, Fields, nested
from kgrec.wording import shown

from .checking import SAMPLE_ROWS, PreparedFile, RowChecker

CODE = r"[-+]?0\d.*|\d{16,}|\d+[eE]\d+|\+\d.*|.*\d \d{1,2}( .*)?"  # 007, a barcode, 1e3, a phone number
JUNK_CELLS, JUNK_SHARE = 2, 0.01

YES = "('true', 't', 'yes', 'y', '1', '1.0', 'wahr', 'ja', 'in stock', 'in_stock', 'available')"
NO = "('false', 'f', 'no', 'n', '0', '0.0', 'falsch', 'nein', 'out of stock', 'out_of_stock', 'unavailable')"
BATCH_RECORDS = 10_000
KIND_OF: dict[str, Kind] = {"items": "item", "users": "user"}


def prepare(loader: Loader, mapped: MappedTable, known: KnownIds) -> PreparedFile:
    workspace, checker, kind = loader.workspace, RowChecker(loader, mapped), KIND_OF[mapped.kind]
    checker.add_id(f"{kind}_id", required=True)
    checker.add_id("group_id")
    for name in mapped.fields.keys() & {"title", *DETAILS}:
        checker.values[name] = checker.column(name).text
    if "available" in mapped.fields:
        _add_availability(checker)
    _check_names_differ(mapped)
    details = {column: _detail_column(checker.column(column)) for column in mapped.others}
    for column, detail in details.items():
        checker.values |= {f"number{column}": detail.number, f"text{column}": detail.text}
        checker.readings[column] = detail.reading
    is_untitled = "title IS NULL" if "title" in checker.values else "true"
    is_total = f"{checker.is_total(f'{kind}_id')} AND {is_untitled}"
    typed = checker.good_rows(f"CASE WHEN {is_total} THEN 'of totals' END")
    _check_is_not_a_log(workspace, mapped, kind, typed)
    types = {"key": "VARCHAR", "is_described": "BOOLEAN", "fields": "VARCHAR"}
    records = workspace.load(_records(checker, kind, typed, details), types)
    checker.skip(records, "deleted", known.deleted.records(kind, records))
    known.put_back(kind, f"SELECT key FROM {records}")
    known.add(kind, "listed", f"SELECT key FROM {records}")
    known.add(kind, "described", f"SELECT key FROM {records} WHERE is_described")
    first = workspace.all(f"SELECT key, fields FROM {records} LIMIT {SAMPLE_ROWS}")
    sample = [{f"{kind}_id": key, **json.loads(fields)} for key, fields in first]
    rows = f"SELECT key, rowid AS position, fields FROM {records}"
    return PreparedFile(mapped, rows, workspace.count(records), checker.readings, sample)


def batches(workspace: Workspace, files: list[PreparedFile]) -> Iterator[dict[str, Fields]]:
    """Yield each id once, with the fields of all its rows. Where they differ, the later row counts."""
    rows = " UNION ALL ".join(f"SELECT *, {number} AS file FROM ({f.rows})" for number, f in enumerate(files))
    groups = groupby(
        workspace.rows(f"SELECT key, fields FROM ({rows}) ORDER BY key, file, position"), itemgetter(0)
    )
    records = (
        (key, {name: value for _, fields in group for name, value in json.loads(fields).items()})
        for key, group in groups
    )
    while batch := dict(islice(records, BATCH_RECORDS)):
        yield batch


def _add_availability(checker: RowChecker) -> None:
    stock = checker.column("available")
    word, is_unread = f"lower({stock.cell})", f"available IS NULL AND {stock.has_value}"
    checker.values["available"] = f"CASE WHEN {word} IN {YES} THEN true WHEN {word} IN {NO} THEN false END"
    checker.checks.append(Check(stock.index, is_unread, "is not true or false"))


def _check_names_differ(mapped: MappedTable) -> None:
    names = [mapped.table.header[column] for column in mapped.others]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InvalidInput(f"{mapped.table.name} has two columns named {shown(twice)}; rename one.")


def _check_is_not_a_log(workspace: Workspace, mapped: MappedTable, kind: Kind, typed: str) -> None:
    """Interactions whose other id has an unusual name look like a catalogue, but for their repeats."""
    rows, ids = workspace.one(f"SELECT count(), count(DISTINCT {kind}_id) FROM {typed}")
    if mapped.is_guessed and "title" not in mapped.fields and ids < 0.9 * rows:
        missing = no_column(mapped.table, "user_id" if kind == "item" else "item_id")
        raise InvalidInput(f"{missing}, or import the file --as {mapped.kind} although its ids repeat.")


def _records(
    checker: RowChecker, kind: Kind, typed: str, details: dict[int, DetailColumn]
) -> Iterator[tuple[str, bool, str]]:
    mapped, table = checker.mapped, checker.mapped.table
    names = ", ".join(f'"{name}"' for name in checker.values)
    query = f"SELECT line, [{', '.join(table.cells)}], {names} FROM {typed} JOIN {table.rows} USING (line)"
    for line, cells, *values in checker.loader.workspace.rows(f"{query} ORDER BY line"):
        row = dict(zip(checker.values, values, strict=True))
        key = row[f"{kind}_id"]
        try:
            fields = _fields(mapped, row, details)
            record = RECORDS[kind].model_validate({f"{kind}_id": key, **nested(kind, fields)})
        except ValidationError as error:
            problem = error.errors()[0]
            name, cause = str(problem["loc"][0]), cause_of(problem)
        except NotAnObject as error:
            name, cause = str(error), 'must be a JSON object, such as {"colour": ["red"]}'
        else:
            yield key, bool(record.attributes), json.dumps(fields, ensure_ascii=False)
            continue
        column = mapped.fields.get(name)
        cause = f"{name}: {cause}" if column is None else cause
        checker.loader.bad_rows.add(table, line, column, cause, as_line(table, cells))


class NotAnObject(Exception):
    """A cell of attributes or metadata is not a JSON object. The message is the field's name."""


def _fields(mapped: MappedTable, row: dict[str, Any], details: dict[int, DetailColumn]) -> Fields:
    """An empty cell clears its field, except that an item stays as available as it was."""
    fields: Fields = {name: row[name] for name in ("title", "group_id") if name in row}
    if row.get("available") is not None:
        fields["available"] = row["available"]
    for part in DETAILS:
        try:
            fields |= {f"{part}.{name}": value for name, value in json.loads(row.get(part) or "{}").items()}
        except ValueError, AttributeError, RecursionError:
            raise NotAnObject(part) from None
    for column, detail in details.items():
        number, text = row[f"number{column}"], row[f"text{column}"]
        if number is None or math.isinf(number):
            value = text and detail.convert(text)
        else:
            value = int(number) if number.is_integer() and abs(number) < 2**53 else number
        fields[f"{detail.part}.{mapped.table.header[column]}"] = value
    return fields


class DetailColumn(NamedTuple):
    part: str  # "attributes" or "metadata"
    reading: str
    number: str  # SQL for the cell's number
    text: str  # SQL for the cell's text, which counts where it has no number
    convert: Callable[[str], Any]


def _detail_column(column: Column) -> DetailColumn:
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
        return DetailColumn("metadata", "metadata", "NULL", column.text, _structure_or_text)
    if as_iso := iso_speller(column, bool(DATE_NAME.fullmatch(normal(column.name)))):
        return DetailColumn(
            "attributes", "attribute (dates)", "NULL", column.text, lambda c: _values(as_iso(c) or " ")
        )
    junk = filled - numbers
    if not codes and junk < numbers and junk <= max(JUNK_CELLS, JUNK_SHARE * filled):
        text = f"CASE WHEN {column.has_value} THEN {column.text} END"
        return DetailColumn("attributes", "attribute (numbers)", number_of(column), text, _values)
    return DetailColumn("attributes", "attribute", "NULL", column.text, str.split if is_words else _values)


def _structure_or_text(cell: str) -> Any:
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


def _values(cell: str) -> list[Any] | None:
    listed = _structure_or_text(cell)
    values = listed if isinstance(listed, list) else [" ".join(value.split()) for value in cell.split("|")]
    return [value for value in values if value not in ("", None)] or None
