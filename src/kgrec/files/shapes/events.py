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
from kgrec.files.table import ROWS_IN_LINE
from kgrec.files.workspace import literals
from kgrec.schema import limits
from kgrec.store.database import Database
from kgrec.store.events import FIELDS

from . import identity, orders
from .checking import PreparedFile, RowChecker
from .descriptions import Descriptions
from .repeats import Log, StoredEvents
from .visitors import Visitors

type Scale = tuple[float, float]


class Logs:
    """Prepares the logs of one import, and collects what they say about visitors and items."""

    def __init__(self, loader: Loader, database: Database, known: KnownIds, scale: Scale | None) -> None:
        self._loader, self._known, self._scale = loader, known, scale
        self.stored = StoredEvents(loader.workspace, database)
        self.visitors = Visitors(loader.workspace, database)
        self.descriptions = Descriptions(loader.workspace)

    def prepare(self, tables: list[MappedTable]) -> Iterator[PreparedFile]:
        """Those with more fields come first, so that a repeat loses none."""
        logs = sorted(map(self._typed, tables), key=lambda typed: -len(typed[1].fields))
        self.stored.recognise([log for _, log, _ in logs])
        for checker, log, facts in logs:
            yield self._prepared(checker, log, facts)

    def _typed(self, mapped: MappedTable) -> tuple[RowChecker, Log, dict[str, str]]:
        checker = RowChecker(self._loader, mapped)
        orders.complete_cells(checker)
        _add_values(checker, self._scale)
        facts = self.descriptions.add_values(checker)
        self.visitors.note(checker)
        typed = checker.good_rows(_reason_to_skip(checker))
        self._loader.workspace.run(f"DROP TABLE {mapped.table.rows}")
        orders.give_users(checker, typed)
        orders.take_back(checker, typed)
        return checker, _log(checker, typed), facts

    def _prepared(self, checker: RowChecker, log: Log, facts: dict[str, str]) -> PreparedFile:
        def skip_deleted() -> None:
            is_deleted = self._known.deleted.events(log.table, "timestamp" in log.fields)
            checker.skip(log.table, "of deleted users", is_deleted)

        skip_deleted()
        if "anonymous_id" in checker.values:
            self.visitors.link(log)
            skip_deleted()
        for kind in ("user", "item"):
            self._known.add(kind, "active", f"SELECT {kind}_id FROM {log.table}")
        self.descriptions.note(checker, log.table, facts)
        rows = f"SELECT {', '.join(log.fields)}, {log.identity} AS identity FROM {log.table}"
        return checker.prepared(rows, [*log.fields, "identity"], self._loader.workspace.count(log.table))


def _add_values(checker: RowChecker, scale: Scale | None) -> None:
    mapped, values = checker.mapped, checker.values
    values["user_id"] = "NULL::VARCHAR"
    for name in ("user_id", "anonymous_id", "item_id", "type", "order_id", "event_id"):
        checker.add_id(name, required=name == "item_id")
    if mapped.table.is_spread and "event_id" in values:  # each of an event's items is an event here
        values["event_id"] = (
            f"({values['event_id']}) || coalesce(':' || nullif(line % {ROWS_IN_LINE}, 0), '')"
        )
    _add_numbers(checker, scale)
    if "timestamp" in mapped.fields:
        _add_time(checker)
    if "identity" in mapped.fields:
        values["exported"] = checker.column("identity").cell
    orders.add_undoing(checker)
    if values.keys() & {"quantity", "undoing"}:
        values.setdefault("type", "NULL::VARCHAR")


def _log(checker: RowChecker, typed: str) -> Log:
    workspace, mapped = checker.loader.workspace, checker.mapped
    names = [name for name in FIELDS if name in checker.values]
    filled = workspace.one(f"SELECT {', '.join(f'count({name})' for name in names)} FROM {typed}")
    names = [name for name, cells in zip(names, filled, strict=True) if cells or name in FIELDS[:2]]
    measures = {"value", "quantity"} & mapped.fields.keys()
    measures |= {normal(mapped.table.header[column]) for column in mapped.others} & {*MEASURES}
    present = [name for name in checker.values if name != "type" or name in names]
    return Log(typed, names, identity.of_events(workspace, typed, present), len(measures) > 1)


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
    owner = f"coalesce({', '.join(checker.values.keys() & {'user_id', 'anonymous_id', 'order_id'})})"
    first_cell = f"coalesce({', '.join(checker.mapped.table.cells)})"
    return (
        f"CASE WHEN {checker.is_total(first_cell)} AND (item_id IS NULL OR {owner} IS NULL) THEN 'of totals' "
        f"WHEN item_id IS NULL AND {_needs_no_item(checker)} THEN 'with no item' "
        f"WHEN {owner} IS NULL THEN 'with no user' END"
    )


def _needs_no_item(checker: RowChecker) -> str:
    """Return SQL for the rows that need no item, such as a page view or an order's total."""
    fields, item = checker.mapped.fields, checker.column("item_id")
    if item.table.is_spread:
        return "true"
    reasons = (
        ["order_id NOT NULL AND coalesce(quantity, 0) = 0"]
        if fields.keys() >= {"order_id", "quantity"}
        else []
    )
    if "type" in fields and item.any(f"{item.cell} IS NULL"):
        kind = f"coalesce({checker.column('type').cell}, '')"
        mostly_without = f"GROUP BY 1 HAVING 2 * count({item.cell}) < count() LIMIT 10000"
        kinds = item.workspace.all(f"SELECT {kind} FROM {item.table.rows} {mostly_without}")
        reasons.append(f"{kind} IN {literals(name for (name,) in kinds if name.isprintable())}")
    return f"({' OR '.join(reasons) or 'false'})"
