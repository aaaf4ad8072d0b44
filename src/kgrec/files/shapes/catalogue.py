"""Prepares lists of items and users, whose other columns become attributes or metadata."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

from pydantic import ValidationError

from kgrec.data import facts
from kgrec.errors import InvalidInput, cause_of
from kgrec.files.bad_rows import as_line
from kgrec.files.cells.column import Column
from kgrec.files.cells.numbers import number_of, spelled_with
from kgrec.files.cells.times import iso_speller
from kgrec.files.cells.values import (
    BARS,
    COMMAS,
    is_comma_list,
    levels_of,
    plain_number,
    structure_or_text,
    values_of,
)
from kgrec.files.column_names import (
    BARCODE_NAME,
    CODE_NAME,
    DATE_NAME,
    METADATA_NAME,
    PROSE_WORDS,
    URL,
    normal,
    recognised,
)
from kgrec.files.columns import MappedTable
from kgrec.files.known_ids import KnownIds
from kgrec.files.reading.loader import Loader
from kgrec.files.vendors import NO_OPTION, vendor_of
from kgrec.files.workspace import Workspace
from kgrec.store.catalogue import RECORDS
from kgrec.store.changes import Kind
from kgrec.store.imports.edits import DETAILS, Fields, nested
from kgrec.wording import shown

from . import availability, variants
from .checking import SAMPLE_ROWS, PreparedFile, RowChecker

CODE = r"[-+]?0\d.*|\d{16,}|\d+[eE]\d+|\+\d.*|.*\d \d{1,2}( .*)?"  # 007, a barcode, 1e3, a phone number
JUNK_CELLS, JUNK_SHARE = 2, 0.01

BATCH_RECORDS = 10_000
KIND_OF: dict[str, Kind] = {"items": "item", "users": "user"}


def prepare(loader: Loader, mapped: MappedTable, known: KnownIds) -> PreparedFile:
    workspace, checker, kind = loader.workspace, RowChecker(loader, mapped), KIND_OF[mapped.kind]
    if vendor_of([*map(recognised, mapped.table.header)]).marks_digits:
        cells = (rf"{cell} = regexp_replace({cell}, '^''(\d+)$', '\1')" for cell in mapped.table.cells)
        workspace.run(f"UPDATE {mapped.table.rows} SET {', '.join(cells)}")
    if kind == "item":
        variants.complete(workspace, mapped)
    checker.add_id(f"{kind}_id", required=True)
    checker.add_id("group_id")
    for name in mapped.fields.keys() & {"title", *DETAILS}:
        checker.values[name] = checker.column(name).text
    if kind == "item":
        availability.add(checker)
    _check_names_differ(mapped)
    options = variants.option_columns(mapped)
    for named, column in options.items():
        checker.values |= {f"option{named}": f"[{checker.column(named).text}, {checker.column(column).text}]"}
        checker.readings |= {named: "attribute's name", column: "attribute"}
    plain = [column for column in mapped.others if column not in (*options, *options.values())]
    details = {column: _detail_column(checker.column(column)) for column in plain}
    for column, detail in details.items():
        checker.values |= {f"number{column}": detail.number, f"text{column}": detail.text}
        checker.readings.setdefault(column, detail.reading)
    is_untitled = "title IS NULL" if "title" in checker.values else "true"
    is_total = f"{checker.is_total(f'{kind}_id')} AND {is_untitled}"
    typed = checker.good_rows(f"CASE WHEN {is_total} THEN 'of totals' END")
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


def batches(
    workspace: Workspace, queries: list[str], files: list[PreparedFile], repeats: Counter[str]
) -> Iterator[dict[str, Fields]]:
    """Yield each id once, with the fields of all its rows, and count the files' rows that repeat an id.

    Where rows differ, the later counts. Those of the queries come before those of the files.
    """
    parts = enumerate([*queries, *(file.rows for file in files)], -len(queries))
    rows = " UNION ALL ".join(f"SELECT *, {number} AS file FROM ({query})" for number, query in parts)
    ordered = workspace.rows(f"SELECT key, file, fields FROM ({rows}) ORDER BY key, file, position")

    def together(group: Iterable[tuple[Any, ...]]) -> Fields:
        added: Fields = {}
        listed: Fields | None = None
        for _, file, text in group:
            fields = json.loads(text)
            if file < 0:
                added |= fields
                continue
            if listed is not None:
                differs = any(listed.get(name) not in (None, value) for name, value in fields.items())
                repeats["overwritten" if differs else "unchanged"] += 1
            listed = (listed or {}) | fields
        return added | (listed or {})

    records = ((key, together(group)) for key, group in groupby(ordered, itemgetter(0)))
    while batch := dict(islice(records, BATCH_RECORDS)):
        yield batch


def _check_names_differ(mapped: MappedTable) -> None:
    names = [mapped.table.header[column] for column in mapped.others]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InvalidInput(f"{mapped.table.name} has two columns named {shown(twice)}; rename one.")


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
            value = plain_number(number)
        name = mapped.table.header[column]
        fields[f"{detail.part}.{name}"] = value
        if detail.has_paths:
            fields.setdefault(f"attributes.{name}_levels", value and levels_of(name, value))
    for name, text in (pair for key, pair in row.items() if key.startswith("option")):
        if name and text and text != NO_OPTION:
            fields[f"attributes.{name}"] = values_of(text, COMMAS if ", " in text else BARS)
    return {k: v for k, v in fields.items() if v is not None} if mapped.table.is_sparse else fields


class DetailColumn(NamedTuple):
    part: str  # "attributes" or "metadata"
    reading: str
    number: str  # SQL for the cell's number
    text: str  # SQL for the cell's text, which counts where it has no number
    convert: Callable[[str], Any]
    has_paths: bool = False


def _detail_column(column: Column) -> DetailColumn:
    cell, is_words = column.cell, column.index in column.table.space_separated
    is_numeric = f"coalesce({spelled_with(column, '.')}, {spelled_with(column, ',')}) IS NOT NULL"
    name, has_commas = normal(column.name), is_comma_list(column)
    marks = f"IF({has_commas} OR starts_with({cell}, '['), '[,;>]', '[|>]')"
    values = f"len(regexp_split_to_array({cell}, {marks}))"
    filled, numbers, codes, unfit, words = column.summarise(
        f"count() FILTER ({column.has_value})",
        f"count() FILTER ({is_numeric})",
        f"count() FILTER ({column.matches(CODE)} AND {is_numeric})",
        f"count() FILTER ({column.matches(URL)} OR " + column.matches(r"(?s)\[?\s*\{.*\}\s*\]?") + ")",
        f"coalesce(avg(len(string_split(replace({cell}, ' > ', ' '), ' ')) / {values}), 0)",
    )
    is_prose = words > PROSE_WORDS and not is_words
    if METADATA_NAME.fullmatch(name) or BARCODE_NAME.fullmatch(name) or 2 * unfit > filled or is_prose:
        return DetailColumn("metadata", "metadata", "NULL", column.text, structure_or_text)
    if as_iso := iso_speller(column, bool(DATE_NAME.fullmatch(name))):
        return DetailColumn(
            "attributes", "attribute (dates)", "NULL", column.text, lambda c: values_of(as_iso(c) or " ")
        )
    junk = filled - numbers
    is_code = codes or CODE_NAME.fullmatch(name) or facts.CODE_NAME.search(column.name)
    if not is_code and junk < numbers and junk <= max(JUNK_CELLS, JUNK_SHARE * filled):
        text = f"CASE WHEN {column.has_value} THEN {column.text} END"
        return DetailColumn("attributes", "attribute (numbers)", number_of(column), text, values_of)
    convert = str.split if is_words else partial(values_of, separators=COMMAS if has_commas else BARS)
    marked = (
        f"SELECT DISTINCT {cell} FROM {column.table.rows} WHERE regexp_matches({cell}, '[>/.]') LIMIT 1000"
    )
    lists = (convert(text) or [] for (text,) in column.workspace.all(marked))
    has_paths = any(levels_of(column.name, values) != values for values in lists)
    return DetailColumn("attributes", "attribute", "NULL", column.text, convert, has_paths)
