"""Reads a log as orders: lines that continue an order, guests, returns and cancellations."""

from kgrec.files.column_names import ORDER_STATUS, SURE_NAMES, recognised
from kgrec.files.vendors import GUESTS, NOT_SET
from kgrec.files.workspace import literal, literals
from kgrec.schema import limits
from kgrec.schema.event_types import KIND_OF, MEANINGS, normal
from kgrec.schema.records import GUEST

from .checking import RowChecker

UNDOING_STATUS = {
    "refund": r"(wc-)?(refunded|returned)",
    "cancel": r"(wc-)?(cancell?ed|voided|failed|declined|expired|trash|checkout-draft)",
}


def complete_cells(checker: RowChecker) -> None:
    """Empty the cells that stand for no id, and fill those that an order's later lines leave empty."""
    mapped, workspace = checker.mapped, checker.loader.workspace
    rows, cells = mapped.table.rows, {name: f"c{column}" for name, column in mapped.fields.items()}
    if "identity" in cells:  # an export of kgrec's own says everything
        return

    def update(cell: str, value: str, condition: str) -> None:
        if workspace.any(rows, condition):
            workspace.run(f"UPDATE {rows} SET {cell} = {value} WHERE {condition}")

    for name in cells.keys() & {"item_id", "order_id", "anonymous_id"}:
        update(cells[name], "NULL", f"{cells[name]} = {literal(NOT_SET)}")
    item = cells["item_id"]
    if mapped.spare_id is not None:
        update(item, f"c{mapped.spare_id}", f"{item} IS NULL AND c{mapped.spare_id} <> {literal(NOT_SET)}")
    if "order_id" in cells:
        by_name = {recognised(mapped.table.header[column]): f"c{column}" for column in mapped.others}
        if titles := sorted(by_name.keys() & (SURE_NAMES["item_title"] | {"item", "product"})):
            title = by_name[titles[0]]  # a product with no SKU goes by its name
            is_sold = f"{cells['order_id']} NOT NULL" if "type" in cells else "true"
            update(item, title, f"{item} IS NULL AND {is_sold} AND {title} <> {literal(NOT_SET)}")
        _carry_orders_down(checker, cells)
    if "user_id" in cells and _has_guests(checker):
        update(cells["user_id"], "NULL", f"lower({cells['user_id']}) IN {literals(GUESTS)}")
    if order := cells.get("order_id"):
        # The row that has the order's user may be one with no item, which is skipped.
        names = {"timestamp", "clock"} | ({"user_id"} if workspace.any(rows, f"{item} IS NULL") else set())
        for cell in (cells[name] for name in names & cells.keys()):
            if workspace.any(rows, f"{cell} IS NULL AND {order} NOT NULL"):
                firsts = f"SELECT {order} AS id, arg_min({cell}, line) AS first FROM {rows} GROUP BY id"
                workspace.run(
                    f"UPDATE {rows} SET {cell} = first FROM ({firsts}) WHERE {cell} IS NULL AND {order} = id"
                )


def _carry_orders_down(checker: RowChecker, cells: dict[str, str]) -> None:
    """Some exports name an order only on its first line. Then every row with no order has only an item."""
    workspace, rows, order = checker.loader.workspace, checker.mapped.table.rows, cells["order_id"]
    of_order = [cells[name] for name in ("user_id", "timestamp", "type") if name in cells]
    is_open = f"{order} IS NULL AND {cells['item_id']} NOT NULL"
    if not workspace.any(rows, is_open):
        return
    is_named_once = workspace.value(f"SELECT count({order}) = count(DISTINCT {order}) FROM {rows}")
    says_more = f"{is_open} AND coalesce({', '.join([*of_order, 'NULL'])}) NOT NULL"
    if is_named_once and not workspace.any(rows, says_more):
        shared = [order, *([cells["type"]] if "type" in cells else [])]
        above = ", ".join(f"last({c} IGNORE NULLS) OVER (ORDER BY line) AS above_{c}" for c in shared)
        workspace.run(
            f"UPDATE {rows} SET {', '.join(f'{cell} = above_{cell}' for cell in shared)} "
            f"FROM (SELECT line AS place, {above} FROM {rows}) WHERE place = line AND {is_open}"
        )


def _has_guests(checker: RowChecker) -> bool:
    """In a shop's log, user 0 is every guest. In a data set of ratings, it is the first user."""
    if checker.mapped.fields.keys() & {"order_id", "anonymous_id"}:
        return True
    user = checker.column("user_id")
    busiest = f"SELECT {user.cell} FROM {user.table.rows} GROUP BY 1 ORDER BY count() DESC, 1 DESC"
    return "customer" in recognised(user.name) and user.workspace.value(busiest) in GUESTS


def add_undoing(checker: RowChecker) -> None:
    """Add `undoing`: the type of the event that takes a line back, by its order's status."""
    mapped, cases = checker.mapped, []
    if "order_id" not in mapped.fields:
        return
    statuses = [c for c in mapped.others if ORDER_STATUS.fullmatch(recognised(mapped.table.header[c]))]
    for column in map(checker.column, statuses):
        checker.readings[column.index] = "status"
        if recognised(column.name).startswith("cancel"):
            cases.append(f"WHEN {column.matches('.*[1-9].*')} THEN 'cancel'")
        else:
            cases[:0] = (
                f"WHEN {column.matches(f'(?i){p}')} THEN '{kind}'" for kind, p in UNDOING_STATUS.items()
            )
    if cases:
        checker.values["undoing"] = f"CASE {' '.join(cases)} END"
        checker.values["has_status"] = f"coalesce({', '.join(f'c{column}' for column in statuses)}) NOT NULL"


def take_back(checker: RowChecker, typed: str) -> None:
    """Make returns of negative quantities, and follow each line of a cancelled order with its cancellation.

    The sale is stored too, since an earlier export may have had it before it was cancelled.
    """
    workspace, values = checker.loader.workspace, checker.values
    if "quantity" in values and workspace.any(typed, "quantity < 0"):
        names = workspace.all(f"SELECT DISTINCT type FROM {typed} WHERE quantity < 0 AND type NOT NULL")
        kinds = {name: KIND_OF.get(normal(name), "purchase") for (name,) in names}
        carts = literals(name for name, kind in kinds.items() if kind == "cart")
        kept = literals(name for name, kind in kinds.items() if kind != "purchase" and MEANINGS[kind].undoes)
        workspace.run(
            f"UPDATE {typed} SET value = abs(value), type = CASE WHEN type IN {kept} THEN type "
            f"WHEN type IN {carts} THEN 'remove_from_cart' ELSE 'return' END WHERE quantity < 0"
        )
    if "undoing" in values and workspace.any(typed, "undoing NOT NULL"):
        orders = (
            f"SELECT order_id AS id, max(undoing) AS verdict FROM {typed} WHERE undoing NOT NULL GROUP BY id"
        )
        event_id = ", md5(event_id || ':undone') AS event_id" * ("event_id" in values)
        workspace.run(
            f"UPDATE {typed} SET undoing = verdict FROM ({orders}) WHERE order_id = id AND NOT has_status; "
            f"INSERT INTO {typed} SELECT * REPLACE (undoing AS type{event_id}) FROM {typed} "
            "WHERE undoing NOT NULL AND type IS NULL ORDER BY line"
        )


def give_users(checker: RowChecker, typed: str) -> None:
    """A row with no user belongs to its order's user, or else to its visitor, or else to a guest."""
    workspace, values = checker.loader.workspace, checker.values
    visitor = "anonymous_id" if "anonymous_id" in values else "NULL"
    if "order_id" in values:
        open_orders = f"SELECT order_id FROM {typed} WHERE user_id IS NULL"
        owners = f"SELECT order_id AS id, min(user_id) AS owner FROM {typed} "
        owners += f"WHERE id IN ({open_orders}) GROUP BY id"
        if "quantity" in values and workspace.any(typed, "user_id IS NULL AND quantity < 0"):
            # A write-off of stock has an order's number, but no buyer and no sale to cancel.
            is_real = "order_id NOT NULL AND (user_id NOT NULL OR quantity >= 0)"
            real = f"SELECT order_id FROM {typed} WHERE {is_real}"
            is_write_off = (
                f"coalesce(user_id, {visitor}) IS NULL AND quantity < 0 AND order_id NOT IN ({real})"
            )
            checker.skip(typed, "returns with no user", is_write_off)
        guest = f"'{GUEST}' || IF(length(id) > {limits.ID_LENGTH - len(GUEST)}, md5(id), id)"
        workspace.run(
            f"UPDATE {typed} SET user_id = coalesce(owner, {visitor}, {guest}) FROM ({owners}) "
            "WHERE user_id IS NULL AND order_id = id"
        )
    if "anonymous_id" in values:
        workspace.run(f"UPDATE {typed} SET user_id = anonymous_id WHERE user_id IS NULL")
