"""Items and users."""

import json
import math
from collections.abc import Iterator
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from pydantic import ValidationError

from kgrec.errors import InvalidInput, cause_of
from kgrec.files.bad_rows import Check, as_line
from kgrec.files.columns import Mapped, no_column
from kgrec.files.known import KnownIds
from kgrec.files.reading.loader import Loader
from kgrec.files.workspace import Workspace
from kgrec.store.catalogue import RECORDS
from kgrec.store.changes import Kind
from kgrec.store.imports.edits import DETAILS, Fields, nested
from kgrec.wording import shown

from .details import Detail, detail_of
from .typed import SAMPLE_ROWS, Prepared, Typing

YES = "('true', 't', 'yes', 'y', '1', '1.0', 'wahr', 'ja', 'in stock', 'in_stock', 'available')"
NO = "('false', 'f', 'no', 'n', '0', '0.0', 'falsch', 'nein', 'out of stock', 'out_of_stock', 'unavailable')"
BATCH_RECORDS = 10_000
KIND_OF: dict[str, Kind] = {"items": "item", "users": "user"}


def prepare(loader: Loader, mapped: Mapped, known: KnownIds) -> Prepared:
    workspace, typing, kind = loader.workspace, Typing(loader, mapped), KIND_OF[mapped.kind]
    typing.add_id(f"{kind}_id", required=True)
    typing.add_id("group_id")
    for name in mapped.fields.keys() & {"title", *DETAILS}:
        typing.values[name] = typing.column(name).text
    if "available" in mapped.fields:
        _add_availability(typing)
    _check_names_differ(mapped)
    details = {column: detail_of(typing.column(column)) for column in mapped.others}
    for column, detail in details.items():
        typing.values |= {f"number{column}": detail.number, f"text{column}": detail.text}
        typing.readings[column] = detail.reading
    is_untitled = "title IS NULL" if "title" in typing.values else "true"
    is_total = f"{typing.is_total(f'{kind}_id')} AND {is_untitled}"
    typed = typing.good_rows(f"CASE WHEN {is_total} THEN 'of totals' END")
    _check_is_not_a_log(workspace, mapped, kind, typed)
    types = {"key": "VARCHAR", "is_described": "BOOLEAN", "fields": "VARCHAR"}
    records = workspace.load(_records(typing, kind, typed, details), types)
    typing.skip(records, "deleted", known.deleted.records(kind, records))
    known.put_back(kind, f"SELECT key FROM {records}")
    known.add(kind, "listed", f"SELECT key FROM {records}")
    known.add(kind, "described", f"SELECT key FROM {records} WHERE is_described")
    first = workspace.all(f"SELECT key, fields FROM {records} LIMIT {SAMPLE_ROWS}")
    sample = [{f"{kind}_id": key, **json.loads(fields)} for key, fields in first]
    rows = f"SELECT key, rowid AS position, fields FROM {records}"
    return Prepared(mapped, rows, workspace.count(records), typing.readings, sample)


def batches(workspace: Workspace, files: list[Prepared]) -> Iterator[dict[str, Fields]]:
    """Each id once, with the fields of all its rows. Where they differ, the later row counts."""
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


def _add_availability(typing: Typing) -> None:
    stock = typing.column("available")
    word, is_unread = f"lower({stock.cell})", f"available IS NULL AND {stock.has_value}"
    typing.values["available"] = f"CASE WHEN {word} IN {YES} THEN true WHEN {word} IN {NO} THEN false END"
    typing.checks.append(Check(stock.index, is_unread, "is not true or false"))


def _check_names_differ(mapped: Mapped) -> None:
    names = [mapped.table.header[column] for column in mapped.others]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InvalidInput(f"{mapped.table.name} has two columns named {shown(twice)}; rename one.")


def _check_is_not_a_log(workspace: Workspace, mapped: Mapped, kind: Kind, typed: str) -> None:
    """Interactions whose other id has an unusual name look like a catalogue, but for their repeats."""
    rows, ids = workspace.one(f"SELECT count(), count(DISTINCT {kind}_id) FROM {typed}")
    if mapped.is_guessed and "title" not in mapped.fields and ids < 0.9 * rows:
        missing = no_column(mapped.table, "user_id" if kind == "item" else "item_id")
        raise InvalidInput(f"{missing}, or import the file --as {mapped.kind} although its ids repeat.")


def _records(
    typing: Typing, kind: Kind, typed: str, details: dict[int, Detail]
) -> Iterator[tuple[str, bool, str]]:
    mapped, table = typing.mapped, typing.mapped.table
    names = ", ".join(f'"{name}"' for name in typing.values)
    query = f"SELECT line, [{', '.join(table.cells)}], {names} FROM {typed} JOIN {table.rows} USING (line)"
    for line, cells, *values in typing.loader.workspace.rows(f"{query} ORDER BY line"):
        row = dict(zip(typing.values, values, strict=True))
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
        typing.loader.bad_rows.add(table, line, column, cause, as_line(table, cells))


class NotAnObject(Exception):
    """Names the field."""


def _fields(mapped: Mapped, row: dict[str, Any], details: dict[int, Detail]) -> Fields:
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
