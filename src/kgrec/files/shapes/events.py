"""Prepares logs of interactions."""

from collections.abc import Iterator

from kgrec.data.facts import as_text
from kgrec.files.bad_rows import Check
from kgrec.files.cells.numbers import number_of
from kgrec.files.cells.times import times_of
from kgrec.files.column_names import MEASURES, normal
from kgrec.files.columns import MappedTable
from kgrec.files.known_ids import KnownIds
from kgrec.files.reading.loader import Loader
from kgrec.schema import limits
from kgrec.schema.records import GUEST
from kgrec.store.events import FIELDS

from . import identity
from .checking import PreparedFile, RowChecker
from .repeats import Log, StoredEvents

type Scale = tuple[float, float]


def prepare(
    loader: Loader, tables: list[MappedTable], known: KnownIds, stored: StoredEvents, scale: Scale | None
) -> Iterator[PreparedFile]:
    """Prepare the logs of one import. Those with more fields come first, so that a repeat loses none."""
    logs = sorted((_typed(loader, mapped, scale) for mapped in tables), key=lambda pair: -len(pair[1].fields))
    stored.recognise([log for _, log in logs])
    for checker, log in logs:
        yield _prepared(checker, log, known)


def _typed(loader: Loader, mapped: MappedTable, scale: Scale | None) -> tuple[RowChecker, Log]:
    workspace, checker = loader.workspace, RowChecker(loader, mapped)
    checker.values["user_id"] = "NULL::VARCHAR"
    for name in ("user_id", "item_id", "type", "order_id", "event_id"):
        checker.add_id(name, required=name == "item_id")
    _add_numbers(checker, scale)
    if "timestamp" in mapped.fields:
        _add_time(checker)
    if "identity" in mapped.fields:
        checker.values["exported"] = checker.column("identity").cell
    typed = checker.good_rows(_reason_to_skip(checker))
    workspace.run(f"DROP TABLE {mapped.table.rows}")
    if "order_id" in mapped.fields:
        _give_orders_their_users(checker, typed)
    names = [name for name in FIELDS if name in checker.values]
    filled = workspace.one(f"SELECT {', '.join(f'count({name})' for name in names)} FROM {typed}")
    names = [name for name, cells in zip(names, filled, strict=True) if cells or name in FIELDS[:2]]
    measures = {"value", "quantity"} & mapped.fields.keys()
    measures |= {normal(mapped.table.header[column]) for column in mapped.others} & {*MEASURES}
    return checker, Log(
        typed, names, identity.of_events(workspace, typed, list(checker.values)), len(measures) > 1
    )


def _prepared(checker: RowChecker, log: Log, known: KnownIds) -> PreparedFile:
    checker.skip(log.table, "of deleted users", known.deleted.events(log.table, "timestamp" in log.fields))
    for kind in ("user", "item"):
        known.add(kind, "active", f"SELECT {kind}_id FROM {log.table}")
    rows = f"SELECT {', '.join(log.fields)}, {log.identity} AS identity FROM {log.table}"
    return checker.prepared(rows, [*log.fields, "identity"], checker.loader.workspace.count(log.table))


def _add_numbers(checker: RowChecker, scale: Scale | None) -> None:
    fields = checker.mapped.fields
    sources = {
        "rating": "rating",
        "value": "value" if "value" in fields else "quantity",
        "quantity": "quantity",
    }
    for name, source in sources.items():
        if source in fields:
            column = checker.column(source)
            checker.values[name] = number_of(column)
            checker.checks += [
                Check(column.index, f"{name} IS NULL AND {column.has_value}", "is not a number"),
                Check(
                    column.index, f"abs({name}) > {limits.NUMBER}", f"is past the limit of {limits.NUMBER:g}"
                ),
            ]
    if scale and "rating" in fields:
        cause = f"is outside the rating scale of {as_text(scale[0])} to {as_text(scale[1])}"
        checker.checks.append(Check(fields["rating"], f"rating NOT BETWEEN {scale[0]} AND {scale[1]}", cause))


def _add_time(checker: RowChecker) -> None:
    column, fields = checker.column("timestamp"), checker.mapped.fields
    if "clock" in fields:
        clock = checker.column("clock")
        has_date_only = f"{clock.matches('[0-9]{1,2}:.*')} AND NOT contains({column.cell}, ':')"
        joined = f"{column.cell} = {column.cell} || ' ' || {clock.cell}"
        column.workspace.run(f"UPDATE {column.table.rows} SET {joined} WHERE {has_date_only}")
        checker.readings[clock.index] = "time of day"
    is_export = "identity" in fields and not column.any(
        f"try_cast({column.cell} AS DOUBLE) IS NULL AND {column.has_value}"
    )
    times = times_of(column, "seconds" if is_export else column.options.time_format)
    checker.values["timestamp"] = times.seconds
    checker.readings[column.index] = f"timestamp ({times.reading})"
    is_unread = f"{column.has_value} AND NOT {times.is_placeholder}"
    fails = f"CASE WHEN timestamp IS NULL THEN {is_unread} ELSE abs(timestamp) > {limits.TIMESTAMP} END"
    checker.checks.append(Check(column.index, fails, "is not a date or a Unix time (see --time-format)"))


def _reason_to_skip(checker: RowChecker) -> str:
    is_return = "quantity < 0" if "quantity" in checker.values else "false"
    owner = "coalesce(user_id, order_id)" if "order_id" in checker.values else "user_id"
    first_cell = f"coalesce({', '.join(checker.mapped.table.cells)})"
    return (
        f"CASE WHEN {checker.is_total(first_cell)} AND (item_id IS NULL OR {owner} IS NULL) THEN 'of totals' "
        f"WHEN {is_return} THEN 'returned or cancelled' WHEN {owner} IS NULL THEN 'with no user' END"
    )


def _give_orders_their_users(checker: RowChecker, typed: str) -> None:
    """A row with no user belongs to its order's user, or else to a guest named after the order."""
    open_orders = f"SELECT order_id FROM {typed} WHERE user_id IS NULL"
    owners = (
        f"SELECT order_id AS id, min(user_id) AS owner FROM {typed} WHERE id IN ({open_orders}) GROUP BY id"
    )
    guest = f"'{GUEST}' || IF(length(id) > {limits.ID_LENGTH - len(GUEST)}, md5(id), id)"
    checker.loader.workspace.run(
        f"UPDATE {typed} SET user_id = coalesce(owner, {guest}) FROM ({owners}) "
        "WHERE user_id IS NULL AND order_id = id"
    )
