"""Describes items from the titles, prices, brands and categories in logs, where no catalogue does."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from operator import itemgetter

from kgrec.errors import InvalidInput
from kgrec.files.cells.column import Column
from kgrec.files.cells.numbers import number_of
from kgrec.files.cells.values import levels_of, plain_number, values_of
from kgrec.files.column_names import NAMES, SURE_NAMES, fact_of, own_name, recognised
from kgrec.files.known_ids import KnownIds
from kgrec.files.vendors import NOT_SET
from kgrec.files.workspace import Workspace, literal
from kgrec.schema import limits
from kgrec.store.imports.edits import Fields

from .checking import RowChecker
from .fees import is_fee

DESCRIBED = "described"  # in an item's fields, those that only logs gave
AGREEMENT = 0.6  # the share of rows that have their item's usual title, if the column holds titles


class Descriptions:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._facts = workspace.create(
            "SELECT '' AS item_id, '' AS name, '' AS value, 0::BIGINT AS rows, 0::DOUBLE AS latest, "
            "false AS is_sold LIMIT 0"
        )

    def add_values(self, checker: RowChecker) -> dict[str, str]:
        """Have a log's facts typed with its rows, and return the typed column of each, by its name."""
        mapped, facts = checker.mapped, {}
        if (title := _title_column(checker)) is not None:
            facts["title"] = title
        for column in (*mapped.others, *(c for name, c in mapped.fields.items() if name == "value")):
            if fact_of(name := mapped.table.header[column]):
                facts.setdefault(f"attributes.{own_name(name)[: limits.ID_LENGTH]}", column)
        typed = {}
        for name, column in facts.items():
            with suppress(InvalidInput):  # a price that can be read in two ways does not hold up its log
                checker.values[f"fact{column}"] = _value(checker.column(column), name)
                checker.readings.setdefault(column, f"the item's {name.removeprefix('attributes.')}")
                typed[name] = f"fact{column}"
        return typed

    def note(self, checker: RowChecker, typed: str, facts: dict[str, str]) -> None:
        values = checker.values
        is_sold = bool(values.keys() & {"order_id", "quantity"}) or "price" in map(_fact_in, facts)
        # On a return, the description is often a remark such as `damaged`.
        rows = "count() FILTER (coalesce(quantity, 1) > 0)" if "quantity" in values else "count()"
        latest = "max(timestamp)" if "timestamp" in values else "max(line)"
        for name, cell in facts.items():
            self._workspace.run(
                f"INSERT INTO {self._facts} SELECT item_id, {literal(name)}, {cell}, {rows}, {latest}, "
                f"{is_sold} FROM {typed} WHERE {cell} NOT NULL GROUP BY item_id, {cell}"
            )
        if is_sold and "title" not in facts:  # its fees are known by their ids
            self._workspace.run(
                f"INSERT INTO {self._facts} SELECT DISTINCT item_id, '', '', 0, 0, true FROM {typed} "
                "WHERE NOT regexp_matches(item_id, '[0-9]')"
            )

    def rows(self, known: KnownIds) -> str | None:
        """Return a query like a catalogue's. Each fact has its commonest value, or else its latest."""
        if not self._workspace.any(self._facts):
            return None
        types = {"key": "VARCHAR", "is_described": "BOOLEAN", "fields": "VARCHAR"}
        records = self._workspace.load(self._records(known), types)
        known.add("item", "described", f"SELECT key FROM {records} WHERE is_described")
        return f"SELECT key, 0 AS position, fields FROM {records}" if self._workspace.any(records) else None

    def _records(self, known: KnownIds) -> Iterator[tuple[str, bool, str]]:
        counted = (
            "SELECT item_id, name, value, sum(rows) AS rows, max(latest) AS latest, "
            f"bool_or(is_sold) AS is_sold FROM {self._facts} "
            f"WHERE item_id NOT IN ({known.ids('item', 'deleted')}) GROUP BY ALL"
        )
        usual = (
            f"SELECT item_id, name, value, is_sold FROM ({counted}) QUALIFY row_number() OVER "
            "(PARTITION BY item_id, name ORDER BY rows DESC, latest DESC, value) = 1 ORDER BY item_id, name"
        )
        for item_id, group in groupby(self._workspace.rows(usual), itemgetter(0)):
            fields: Fields = {}
            was_sold = False
            for _, name, value, is_sold in group:
                was_sold |= is_sold
                fields |= _fields(name, value)
            if was_sold and is_fee(item_id, fields.get("title")):
                fields["available"] = False
            if fields:
                is_described = any(name.startswith("attributes.") for name in fields)
                yield item_id, is_described, json.dumps({DESCRIBED: fields}, ensure_ascii=False)


def gaps_filled(stored: Fields | None, given: Fields) -> Fields:
    """Return a catalogue's fields, and those of the logs for which neither it nor the store has a value.

    A value that is stored already is supplied again, so that it stays if the earlier import is undone.
    """
    described, given = given.get(DESCRIBED, {}), {k: v for k, v in given.items() if k != DESCRIBED}
    present = {name: value for name, value in ((stored or {}) | given).items() if value is not None}
    taken = {_fact_in(name) or name for name in present} | {"available"} if given or stored else set()
    gaps = {
        name: value
        for name, value in described.items()
        if (_fact_in(name) or name) not in taken or present.get(name) == value
    }
    return given | gaps


def _fact_in(field: str) -> str | None:
    return fact_of(field.partition(".")[2].removesuffix("_levels"))


def _fields(name: str, value: str) -> Fields:
    if name == "title":
        return {name: value}
    if _fact_in(name) == "price":
        return {name: plain_number(float(value))}
    values = values_of(value) if name else None
    if not values or any(isinstance(part, list | dict) for part in values):
        return {}
    levels = levels_of(name.partition(".")[2], values)
    return {name: values} | ({f"{name}_levels": levels} if levels != values else {})


def _value(column: Column, name: str) -> str:
    if _fact_in(name) == "price":
        number = number_of(column)
        return f"CASE WHEN {number} > 0 AND {number} < {limits.NUMBER} THEN {number} END"
    text = f"replace(left({column.text}, {limits.TITLE_LENGTH}), chr(0), '')"
    return f"CASE WHEN {column.cell} NOT IN ({literal(NOT_SET)}, 'nan', 'NULL', '\\N') THEN {text} END"


def _title_column(checker: RowChecker) -> int | None:
    mapped, item = checker.mapped, checker.mapped.fields["item_id"]
    if "title" in mapped.fields:
        return mapped.fields["title"]
    for names in NAMES["item_title"]:
        for column in (*mapped.others, item):
            name = recognised(mapped.table.header[column])
            is_sure = name in SURE_NAMES["item_title"]
            if name in names and (is_sure or (column != item and _names_items(checker, column, name))):
                return column
    return None


def _names_items(checker: RowChecker, column: int, name: str) -> bool:
    """A `name` may be the buyer's, and a `title` a review's. An item's goes with the item, not the user."""
    workspace, fields, cell = checker.loader.workspace, checker.mapped.fields, f"c{column}"
    owners = [f"c{fields[name]}" for name in ("user_id", "anonymous_id", "order_id") if name in fields]
    item, owner = fields["item_id"], f"coalesce({', '.join(owners)})"
    rows = f"{checker.mapped.table.rows} WHERE {cell} NOT NULL AND c{item} NOT NULL"
    pairs = f"SELECT c{item} AS item, count() AS n FROM {rows} GROUP BY item, {cell}"
    agreement = workspace.value(
        f"SELECT sum(most - 1) / nullif(sum(every - 1), 0) "
        f"FROM (SELECT max(n) AS most, sum(n) AS every FROM ({pairs}) GROUP BY item)"
    )
    items, titles = workspace.one(
        f"SELECT sum(items - 1), sum(titles - 1) FROM (SELECT count(DISTINCT c{item}) AS items, "
        f"count(DISTINCT {cell}) AS titles FROM {rows} AND {owner} NOT NULL GROUP BY {owner})"
    )
    varies_with_item = 2 * titles > items if items else name != "name"
    return varies_with_item and (agreement is None or agreement >= AGREEMENT)
