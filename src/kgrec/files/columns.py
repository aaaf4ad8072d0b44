"""Finds which column holds which field, and so what kind of file this is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kgrec.errors import InvalidInput
from kgrec.wording import first_few, shown

from .column_names import MEASURES, NAMES, normal
from .options import ImportOptions
from .table import Table

EVENT_FIELDS = "type rating value quantity timestamp clock order_id event_id identity"
# For each kind of file, the fields that it needs and those that it may have.
KINDS = {
    "interactions": ("item_id user_id", EVENT_FIELDS),
    "items": ("item_id", "title available group_id attributes metadata"),
    "users": ("user_id", "title attributes metadata"),
    "triples": ("head relation tail", ""),
    "links": ("item_id entity_id", ""),
}
FILE_NAMES = {
    "interactions": re.compile(r"(?i)interaction|rating|event|order|purchase|transaction|click"),
    "items": re.compile(r"(?i)item|product|catalog|movie|book|article"),
    "users": re.compile(r"(?i)user|customer|member"),
}


class UnknownColumns(InvalidInput):
    """A table has no column that says what it is."""


@dataclass
class MappedTable:
    table: Table
    kind: str
    fields: dict[str, int]  # the column of each field that the file has
    others: list[int]  # named columns that hold no field
    is_guessed: bool  # the user did not say the kind


def map_columns(table: Table, options: ImportOptions, beside_triples: bool) -> MappedTable:
    finder = _ColumnFinder(table, options)
    kind = options.kind.value if options.kind else finder.kind(beside_triples)
    if kind == "triples" and finder.is_links(beside_triples):
        kind = "links"
    needed, optional = (names.split() for names in KINDS[kind])
    fields = {name: finder.chosen[name] for name in needed + optional if name in finder.chosen}
    for name in needed + optional:
        if name not in fields and (column := finder.only(name, kind, taken=set(fields.values()))) is not None:
            fields[name] = column
    for name in needed:
        if name not in fields and not (name == "user_id" and "order_id" in fields):
            raise InvalidInput(no_column(table, name) + ".")
    others = [column for column in finder.usable if column not in fields.values()]
    if kind == "interactions" and not fields.keys() & {"value", "quantity"} and "value" not in finder.chosen:
        measures = [column for name in MEASURES for column in others if finder.usable[column] == name]
        if measures:
            fields["value"] = measures[0]
            others.remove(measures[0])
    return MappedTable(table, kind, fields, others, is_guessed=options.kind is None)


def id_columns(table: Table, fields: Sequence[str]) -> dict[str, int]:
    """Return the columns in which a list of ids has these fields. A list of one field may call it `id`."""
    finder = _ColumnFinder(table, ImportOptions())
    kind = fields[0].removesuffix("_id") + "s" if len(fields) == 1 else "pairs"
    found = {field: finder.only(field, kind, taken=set()) for field in fields}
    return {field: column for field, column in found.items() if column is not None}


def is_graph(table: Table, options: ImportOptions) -> bool:
    return _ColumnFinder(table, options).has("head", "relation", "tail")


def no_column(table: Table, field: str) -> str:
    return f"{table.name} has no {field} column among {listed(table)}: name it with --column {field}=NAME"


def check_named_columns_exist(tables: list[Table], options: ImportOptions) -> None:
    present = {normal(name) for table in tables for name in table.header}
    for name in (*options.columns.values(), *options.ignore):
        if normal(name) not in present:
            raise InvalidInput(
                f"No file has a column {shown(name)}; {tables[0].name} has {listed(tables[0])}."
            )


def listed(table: Table) -> str:
    return first_few([shown(name, 30) for name in table.header], 12)


class _ColumnFinder:
    def __init__(self, table: Table, options: ImportOptions) -> None:
        self.table = table
        ignored = {"", "unnamed0", "indexlevel0", *map(normal, options.ignore)}  # and a data frame's index
        names = enumerate(map(normal, table.header))
        self.usable = {column: name for column, name in names if name not in ignored}
        self.chosen = {}
        for field, name in options.columns.items():
            alike = [column for column, usable in self.usable.items() if usable == normal(name)]
            if alike := [column for column in alike if table.header[column] == name] or alike:
                self.chosen[field] = alike[0]

    def candidates(self, field: str, taken: set[int]) -> list[int]:
        free = {
            c: name for c, name in self.usable.items() if c not in taken and c not in self.chosen.values()
        }
        groups = ([column for column, name in free.items() if name in group] for group in NAMES[field])
        return next(filter(None, groups), [])

    def has(self, *fields: str) -> bool:
        return all(field in self.chosen or self.candidates(field, set()) for field in fields)

    def has_exact(self, field: str) -> bool:
        return field in self.chosen or bool(NAMES[field][0] & {*self.usable.values()})

    def only(self, field: str, kind: str, taken: set[int]) -> int | None:
        found = self.candidates(field, taken)
        if f"{field.removesuffix('_id')}s" == kind and normal(field) not in self.usable.values():
            plain = [column for column, name in self.usable.items() if name == "id"]
            found = plain + found if self.has_exact(field) else plain or found
        if len(found) > 1:
            first, second = (self.table.header[column] for column in found[:2])
            fix = "rename one" if first == second else f"choose with --column {field}=NAME"
            raise InvalidInput(
                f"{self.table.name}: {field} could be {shown(first)} or {shown(second)}; {fix}."
            )
        return found[0] if found else None

    def is_links(self, beside_triples: bool) -> bool:
        is_sure = (beside_triples and len(self.usable) <= 3) or (
            self.has_exact("entity_id") and len(self.usable) == 2
        )
        return is_sure and self.has("item_id", "entity_id")

    def kind(self, beside_triples: bool) -> str:
        if self.has("head", "relation", "tail"):
            return "triples"
        if self.has("item_id") and (self.has("user_id") or self.has_exact("order_id")):
            return "interactions"
        if self.is_links(beside_triples):
            return "links"
        file_name = self.table.name.rpartition("/")[2]
        by_name = next((kind for kind, pattern in FILE_NAMES.items() if pattern.search(file_name)), None)
        has_id = "id" in self.usable.values()
        if has_id and by_name in ("items", "users"):
            return by_name
        for field, kind, missing in (("item_id", "items", "user_id"), ("user_id", "users", "item_id")):
            if self.has(field):
                is_log = self.has("rating") or self.has_exact("timestamp") or self.has_exact("event_id")
                if by_name != kind and (is_log or by_name == "interactions") and not self.has("title"):
                    raise InvalidInput(f"{no_column(self.table, missing)}, or import the file --as {kind}.")
                return kind
        if sum(map(self.has_exact, ("head", "relation", "tail"))) == 2:
            return "triples"
        if has_id and self.has_exact("title"):
            return "items"
        if has_id:
            raise UnknownColumns(f"{self.table.name} could list items or users: say which with --as.")
        raise UnknownColumns(
            f"{self.table.name} has no user_id, item_id or head column among {listed(self.table)}: "
            "name them with --column FIELD=NAME, or with --header if the file has none."
        )
