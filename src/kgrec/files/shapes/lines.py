"""Gives each item of an event or an order a row: from a nested list, or from numbered columns."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from kgrec.files.column_names import ITEM_LIST, NAMES, OBJECT, fact_of, normal, own_name, recognised
from kgrec.files.columns import ColumnFinder, is_read_in_log
from kgrec.files.reading.loader import Loader, check_width
from kgrec.files.table import ROWS_IN_LINE, Table
from kgrec.files.workspace import literal

NUMBERED = re.compile(r"(\D+?)[ _.#\[-]*(\d{1,3})\]?(\D*)")
ITEM_IDS = set().union(*NAMES["item_id"], *NAMES["item_title"][:2])
LINE_NAMES = ITEM_IDS.union(*NAMES["quantity"], *NAMES["rating"], *NAMES["item_title"])


def spread(loader: Loader, table: Table) -> None:
    finder = ColumnFinder(table, loader.options)
    if finder.named("handle") and (variants := _holding(loader, table, finder.named("variants"), "[")):
        _spread_list(loader, table, variants[0], is_log=False)
    elif finder.may_be_log:
        is_event = finder.has("timestamp") or finder.has("type") or finder.has_exact("order_id")
        if is_event and (finder.has_owner() or finder.has_exact("type") or finder.named("event")):
            _open_objects(loader, table)
        if (finder := ColumnFinder(table, loader.options)).has_owner():
            _spread_log(loader, finder)


def _spread_log(loader: Loader, finder: ColumnFinder) -> None:
    table = finder.table
    named = [c for c in finder.usable if ITEM_LIST.fullmatch(normal(table.header[c].rpartition(".")[2]))]
    is_users = finder.kind_by_name == "users" and not finder.has_exact("order_id")
    if not is_users and (lists := _holding(loader, table, named, "[")):
        _spread_list(loader, table, lists[0], is_log=True)
    elif not is_users and not finder.has("item_id"):
        _spread_numbered(loader, table, finder)


def _holding(loader: Loader, table: Table, columns: list[int], bracket: str) -> list[int]:
    """Return those of the columns whose cells are mostly JSON lists, or objects."""
    share = "SELECT avg((starts_with(c{0}, '{1}') AND json_valid(c{0}))::INTEGER) FROM {2}"
    return [c for c in columns if (loader.workspace.value(share.format(c, bracket, table.rows)) or 0) > 0.5]


def _members(loader: Loader, name: str, value: str, rows: str) -> list[tuple[str, str]]:
    """Return a column for each key that the JSON objects in `value` have."""

    def paths(structure: Any, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        if isinstance(structure, dict):
            for key, inner in structure.items():
                yield from paths(inner, (*path, key))
        elif path:
            yield path

    def cell(path: tuple[str, ...]) -> str:
        pointer = "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path)
        return f"nullif(trim(json_extract_string({value}, {literal(pointer)})), '')"

    structures = f"SELECT DISTINCT json_structure({value}) AS structure FROM {rows} ORDER BY structure"
    found: dict[tuple[str, ...], None] = {}
    for (structure,) in loader.workspace.rows(structures):
        found |= dict.fromkeys(paths(json.loads(structure or "null"), ()))
        check_width(name, len(found))
    leaves = [path for path in found if not any(other[:-1] == path for other in found)]
    return [(".".join((name, *path)), cell(path)) for path in leaves]


def _open_objects(loader: Loader, table: Table) -> None:
    """Parquet and warehouses keep `properties` in one cell. It gets the columns that JSON would give."""
    named = [c for c, name in enumerate(table.header) if OBJECT.fullmatch(name.lower())]
    if objects := _holding(loader, table, named, "{"):
        columns = [column for place, column in enumerate(table.columns) if place not in objects]
        for place in objects:
            members = _members(loader, table.header[place], f"try_cast(c{place} AS JSON)", table.rows)
            columns += _read_in_log(loader, table, members)
        loader.workspace.rebuild(table, columns, table.rows)


def _read_in_log(loader: Loader, table: Table, columns: list[tuple[str, str]]) -> list[tuple[str, str]]:
    table.unread += [name for name, _ in columns if not is_read_in_log(name, loader.options)]
    return [(name, cell) for name, cell in columns if is_read_in_log(name, loader.options)]


def _spread_list(loader: Loader, table: Table, column: int, is_log: bool) -> None:
    workspace, name, cell = loader.workspace, table.header[column], f"c{column}"
    is_list = f"starts_with({cell}, '[') AND json_valid({cell})"
    for line, text in workspace.rows(f"SELECT line, {cell} FROM {table.rows} WHERE NOT ({is_list})"):
        loader.bad_rows.add(table, line, column, "this is not a JSON list", text)
    listed = f"json_extract({cell}, '$[*]')"
    # An event with no items keeps one row, which is counted, and may say who a visitor is.
    entries = f"IF(len({listed}) > 0, {listed}, [NULL::JSON])"
    rows = (
        f"(SELECT * EXCLUDE (entries), unnest(entries) AS entry, generate_subscripts(entries, 1) AS position "
        f"FROM (SELECT *, {entries} AS entries FROM {table.rows} WHERE {cell} IS NULL OR {is_list}))"
    )
    members = _members(loader, name, "entry", rows) or [(f"{name}.id", "nullif(entry ->> '$', '')")]
    outer = [pair for place, pair in enumerate(table.columns) if place != column]
    if is_log:
        members, outer = _read_in_log(loader, table, members), _read_in_log(loader, table, outer)
        # A view has `product_id` itself, and an order has it in each entry.
        for place, (member, value) in enumerate(members):
            for other, own in outer:
                is_alike = normal(own_name(other)) == normal(own_name(member)) != "id"
                if is_alike and not workspace.any(table.rows, f"{own} NOT NULL AND len({cell}) > 2"):
                    members[place] = member, f"coalesce({value}, {own})"
                    outer.remove((other, own))
                    table.unread.append(other)
                    break
    workspace.rebuild(table, outer + members, rows, f"line * {ROWS_IN_LINE} + position - 1")
    table.is_spread = True


def _spread_numbered(loader: Loader, table: Table, finder: ColumnFinder) -> None:
    """`Item 1 SKU` and `Item 2 SKU` become two rows of `Item SKU`."""
    groups: dict[str, dict[int, int]] = defaultdict(dict)  # for each name, the column of each number
    chosen = {normal(name) for name in loader.options.columns.values()}
    for column in finder.usable:
        if found := NUMBERED.fullmatch(table.header[column]):
            name = found[1] + found[3]
            if recognised(name) in LINE_NAMES or fact_of(name) or normal(name) in chosen:
                groups[name][int(found[2])] = column
    ids = [group for name, group in groups.items() if recognised(name) in ITEM_IDS or normal(name) in chosen]
    if not ids:
        return
    numbers = sorted({number for group in ids for number in group})
    used = {column for group in groups.values() for column in group.values()}
    outer = _read_in_log(
        loader, table, [pair for place, pair in enumerate(table.columns) if place not in used]
    )

    def cell(group: dict[int, int]) -> str:
        return f"CASE position {' '.join(f'WHEN {n} THEN c{column}' for n, column in group.items())} END"

    is_filled = f"position = {numbers[0]} OR coalesce({', '.join(map(cell, ids))}) NOT NULL"
    rows = f"{table.rows}, unnest({numbers}) numbers(position) WHERE {is_filled}"
    inner = [(name, cell(group)) for name, group in groups.items()]
    loader.workspace.rebuild(table, outer + inner, rows, f"line * {ROWS_IN_LINE} + position")
    table.is_spread = True
