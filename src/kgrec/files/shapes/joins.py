"""Puts together what an export keeps in several files: orders and their lines, and ids and their names."""

import re
from collections import defaultdict

from kgrec.files.column_names import ORDER_STATUS, normal
from kgrec.files.columns import ColumnFinder
from kgrec.files.reading.loader import Loader
from kgrec.files.summary import FileSummary
from kgrec.files.table import Table
from kgrec.files.workspace import Workspace

ORDER_FIELDS = ("user_id", "email", "anonymous_id", "timestamp", "clock")


def join(loader: Loader, tables: list[Table]) -> dict[Table, FileSummary]:
    """Add to the tables the columns that others hold for them, and return those others."""
    if len(tables) < 2:
        return {}
    joined = _join_orders(loader, tables)
    for table in tables:
        hosts = [other for other in tables if other is not table and other not in joined]
        if table not in joined and (summary := _join_lookup(loader, table, hosts)):
            joined[table] = summary
    return joined


def _join_orders(loader: Loader, tables: list[Table]) -> dict[Table, FileSummary]:
    finders = [finder for table in tables if (finder := ColumnFinder(table, loader.options)).may_be_log]
    lines = [finder for finder in finders if finder.has("item_id", "order_id")]
    alike = defaultdict(list)  # a list of orders may come in parts
    for finder in finders:
        has_key = finder.has("order_id") or (finder.kind_by_name == "interactions" and finder.named("id"))
        if lines and has_key and not finder.has("item_id") and not finder.is_log():
            alike[*finder.table.header].append(finder)
    joined: dict[Table, FileSummary] = {}
    # The list with the users comes first, before one of payments or reviews.
    for parts in sorted(alike.values(), key=lambda parts: not parts[0].has("user_id")):
        rows = " UNION ALL BY NAME ".join(f"FROM {part.table.rows}" for part in parts)
        used: dict[int, str] = {}
        for finder in lines:
            used |= _add_orders(loader.workspace, ColumnFinder(finder.table, loader.options), parts[0], rows)
        joined |= {
            part.table: _summary(loader.workspace, part.table, "orders", used) for part in parts if used
        }
    return joined


def _add_orders(workspace: Workspace, lines: ColumnFinder, orders: ColumnFinder, rows: str) -> dict[int, str]:
    """Give the lines what only their orders have, and return what each column of the orders is used for."""
    table, own = lines.table, f"c{lines.candidates('order_id')[0]}"

    def matches(column: int) -> int:
        return workspace.count(f"{table.rows} WHERE {own} IN (SELECT c{column} FROM ({rows}))")

    same = orders.named(lines.usable[lines.candidates("order_id")[0]])
    key = max(same + orders.candidates("order_id") + orders.named("id"), key=matches)
    if not matches(key):
        return {}
    used = {c: field for field in ORDER_FIELDS if not lines.has(field) for c in orders.candidates(field)}
    if orders.has("timestamp") and not lines.has("timestamp"):
        used |= dict.fromkeys(orders.candidates("timestamp"), "timestamp")
    used |= {c: "status" for c, name in orders.usable.items() if ORDER_STATUS.fullmatch(name)}
    _add_columns(workspace, table, own, rows, key, {column: orders.table.header[column] for column in used})
    return used | {key: "order_id"}


def _join_lookup(loader: Loader, table: Table, hosts: list[Table]) -> FileSummary | None:
    """A lookup table has a key that another table has too: `aisle_id`, or `id` in a file named `aisles`."""
    finder = ColumnFinder(table, loader.options)
    is_data = finder.has("item_id") or finder.has_owner() or finder.has("head", "tail")
    if is_data or finder.given_kind or len(finder.usable) < 2:
        return None
    key, name = next(iter(finder.usable.items()))
    if finder.named("id"):
        key, word = finder.named("id")[0], normal(table.name.rpartition("/")[2].partition(".")[0])
        name = re.sub(r"ies$", "y", word).removesuffix("s") + "id"
    used = {column: "name" for column in finder.usable if column != key}
    is_joined = False
    for host in hosts:
        other = ColumnFinder(host, loader.options)
        own_ids = other.candidates("item_id") + other.candidates("user_id") + other.candidates("order_id")
        places = other.named(name) or other.named(name.removesuffix("id"))
        if (found := [c for c in places if c not in own_ids]) and (own_ids or other.named("id")):
            stem = re.sub(r"(?i)[ _.-]*(id|code|key)$", "", host.header[found[0]])
            names = {column: _qualified(table.header[column], stem, host) for column in used}
            _add_columns(loader.workspace, host, f"c{found[0]}", f"FROM {table.rows}", key, names)
            used, is_joined = names, True
    return _summary(loader.workspace, table, "names", used | {key: "key"}) if is_joined else None


def _qualified(name: str, stem: str, host: Table) -> str:
    """A category's `name` must not pass for the item's."""
    if normal(name) in ("name", "title", "label"):
        name = stem
    elif normal(stem) not in normal(name):
        name = f"{stem}_{name}"
    return f"{name}_name" if name in host.header else name


def _add_columns(
    workspace: Workspace, table: Table, own: str, rows: str, key: int, names: dict[int, str]
) -> None:
    if names:
        cells = ", ".join(f"c{column} AS added{column}" for column in names)
        latest = f"QUALIFY row_number() OVER (PARTITION BY c{key} ORDER BY line DESC) = 1"
        added = f"(SELECT c{key} AS key, {cells} FROM ({rows}) {latest})"
        columns = table.columns + [(name, f"added{column}") for column, name in names.items()]
        workspace.rebuild(table, columns, f"{table.rows} LEFT JOIN {added} ON key = {own}")


def _summary(workspace: Workspace, table: Table, kind: str, used: dict[int, str]) -> FileSummary:
    return FileSummary.of(table, kind, workspace.count(table.rows), used)
