"""Finds which column holds which field, and so what kind of file this is."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from kgrec.errors import InvalidInput
from kgrec.wording import first_few, shown

from .column_names import (
    ITEM_LIST,
    MEASURES,
    NAMES,
    OBJECT,
    ORDER_STATUS,
    PERSONAL,
    SURE_NAMES,
    fact_of,
    normal,
    recognised,
)
from .evidence import Evidence
from .options import ImportOptions
from .table import Table
from .vendors import VENDOR_NAMES, vendor_of

EVENT_FIELDS = "anonymous_id type rating value quantity timestamp clock order_id event_id identity"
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
LOG_FIELDS = f"item_id user_id email device_id item_title {EVENT_FIELDS}"
LOG_NAMES = {"id", *MEASURES, *VENDOR_NAMES}.union(
    *(group for field in LOG_FIELDS.split() for group in NAMES[field])
)
WIDE = 20  # columns


class UnknownColumns(InvalidInput):
    """A table has no column that says what it is."""


@dataclass
class MappedTable:
    table: Table
    kind: str
    fields: dict[str, int]  # the column of each field that the file has
    others: list[int]  # named columns that hold no field
    spare_id: int | None = None  # a second id, for items that lack the first


def map_columns(finder: ColumnFinder, evidence: Evidence, beside_triples: bool) -> MappedTable:
    table = finder.table
    kind = finder.given_kind or finder.kind(beside_triples, evidence)
    if kind == "triples" and finder.is_links(beside_triples):
        kind = "links"
    needed, optional = (names.split() for names in KINDS[kind])
    wanted = needed + optional + ["title"] * (kind == "interactions")
    fields = {name: finder.chosen[name] for name in wanted if name in finder.chosen}
    for name in needed + optional:
        if name not in fields and (column := finder.only(name, kind, fields.values(), evidence)) is not None:
            fields[name] = column
    rivals = [c for c in finder.rivals("item_id", kind) if c not in fields.values()]
    if kind == "interactions":
        _complete_log(finder, fields, evidence)
    for name in needed:
        if name not in fields and not (name == "user_id" and "order_id" in fields):
            raise InvalidInput(no_column(table, name) + ".")
    others = [column for column in finder.usable if column not in fields.values()]
    if kind == "interactions" and not fields.keys() & {"value", "quantity"} and "value" not in finder.chosen:
        measures = [column for name in MEASURES for column in others if finder.usable[column] == name]
        if measures:
            fields["value"] = measures[0]
            others.remove(measures[0])
    if kind == "users" and finder.has_exact("item_id") and evidence.repeats(table, fields["user_id"]):
        raise InvalidInput(
            f"{table.name} is a log, since its users repeat with items, so it cannot list users."
        )
    if kind == "items":
        _check_is_not_a_log(finder, fields, evidence)
        personal = finder.personal()
        others = [column for column in others if column not in personal]
        is_product = [c for c in rivals if evidence.repeats(table, c)]  # beside each variant's own id
        if is_product and "group_id" not in fields and not evidence.repeats(table, fields["item_id"]):
            fields["group_id"] = is_product[0]
            others.remove(is_product[0])
    for name in fields.keys() & {"item_id", "user_id"}:
        evidence.note(name, table, fields[name])
    spares = [c for c in rivals if c in others and "item_id" not in finder.chosen]
    return MappedTable(table, kind, fields, others, spares[0] if spares else None)


def _complete_log(finder: ColumnFinder, fields: dict[str, int], evidence: Evidence) -> None:
    """Fill a log's fields from columns that can stand in for them."""
    table = finder.table

    def take(field: str, columns: Sequence[int]) -> None:
        if field not in fields and (free := [c for c in columns if c not in fields.values()]):
            fields[field] = free[0]

    take("user_id", finder.candidates("email"))
    if "user_id" not in fields and "anonymous_id" in fields:
        fields["user_id"] = fields.pop("anonymous_id")
    if "type" in fields:  # in a list of orders, a device is the till
        if "user_id" in fields and evidence.has_gaps(table, fields["user_id"]):
            take("anonymous_id", finder.candidates("device_id"))
        take("user_id", finder.candidates("device_id"))
    elif table.is_spread and finder.named("id") and not finder.has_exact("order_id"):
        fields.pop("order_id", None)  # a `transaction_id` is then the payment's
        take("order_id", finder.named("id"))
    if finder.has_exact("item_title"):
        take("item_id", finder.candidates("item_title"))
    if "timestamp" in fields:
        times = [c for c in finder.candidates("timestamp") if c != fields["timestamp"]]
        take("clock", [c for c in times if evidence.precision(table, c) == "clock"])


def _check_is_not_a_log(finder: ColumnFinder, fields: dict[str, int], evidence: Evidence) -> None:
    """Interactions whose user has an unusual name look like a catalogue, but for their repeats."""
    table = finder.table
    repeats = not finder.vendor.translation and evidence.repeats(table, fields["item_id"])
    signs = finder.candidates("order_id") if finder.has_exact("order_id") else []
    is_event = finder.has_exact("timestamp") or finder.has_exact("type") or finder.has("rating")
    is_event = (is_event or finder.has("quantity")) and "title" not in fields
    if repeats or signs or is_event:
        signs += [*finder.candidates("user_id"), *finder.personal(), *finder.candidates("email")]
    if signs and (repeats or is_event or finder.has("timestamp") or finder.has("quantity")):
        raise InvalidInput(
            f"{table.name} is a log, since it has {shown(table.header[signs[0]])}, so it cannot be a "
            "catalogue. Import it as interactions: its titles, prices, brands and categories describe items."
        )
    is_dated, is_titled = finder.has("timestamp"), "title" in fields
    is_log = is_dated and (finder.has("quantity") or not is_titled)
    if repeats and (is_log or (not finder.given_kind and (is_dated or not is_titled))):
        raise InvalidInput(f"{no_column(table, 'user_id')}. It is no catalogue, since its items repeat.")


def id_columns(table: Table, fields: Sequence[str]) -> dict[str, int]:
    """Return the columns in which a list of ids has these fields. A list of one field may call it `id`."""
    finder = ColumnFinder(table, ImportOptions())
    kind = fields[0].removesuffix("_id") + "s" if len(fields) == 1 else "pairs"
    found = {field: finder.only(field, kind) for field in fields}
    return {field: column for field, column in found.items() if column is not None}


def columns_to_read(table: Table, options: ImportOptions) -> list[int]:
    """Return every column, except those of a wide log that nothing reads, such as addresses."""
    everything, finder = list(range(len(table.header))), ColumnFinder(table, options)
    if len(everything) <= WIDE or not (finder.may_be_log and finder.is_log()):
        return everything
    return [column for column in everything if is_read_in_log(table.header[column], options)]


def is_read_in_log(name: str, options: ImportOptions) -> bool:
    known = recognised(name)
    return bool(
        known in LOG_NAMES
        or normal(name) in map(normal, options.columns.values())
        or fact_of(name)
        or any(pattern.fullmatch(known) for pattern in (ORDER_STATUS, ITEM_LIST, OBJECT))
    )


def no_column(table: Table, field: str) -> str:
    return f"{table.name} has no {field} column among {listed(table)}: name it with --column {field}=NAME"


def listed(table: Table) -> str:
    return first_few([shown(name, 30) for name in table.header], 12)


class ColumnFinder:
    def __init__(self, table: Table, options: ImportOptions) -> None:
        self.table, given = table, options.kind_of(table.name)
        self.given_kind = given.value if given else None
        self.may_be_log = self.given_kind in (None, "interactions")
        ignored = {"", "unnamed0", "indexlevel0", *map(normal, options.ignore)}  # and a data frame's index
        plain = {c: normal(name) for c, name in enumerate(table.header) if normal(name) not in ignored}
        self.usable = {column: recognised(table.header[column]) for column in plain}
        self.vendor = vendor_of({*map(recognised, table.header + table.unread)})
        self.chosen = {}
        for field, name in options.columns.items():
            alike = [column for column, usable in plain.items() if usable == normal(name)]
            if alike := [column for column in alike if table.header[column] == name] or alike:
                self.chosen[field] = alike[0]
        file_name = table.name.rpartition("/")[2]
        self.kind_by_name = next((kind for kind, name in FILE_NAMES.items() if name.search(file_name)), None)

    def named(self, *names: str) -> list[int]:
        return [c for c, name in self.usable.items() if name in names and c not in self.chosen.values()]

    def candidates(self, field: str, taken: Collection[int] = ()) -> list[int]:
        """Return the columns that have the field's best name. One of an inner object gives way."""
        if field in self.chosen:
            return [self.chosen[field]]
        own = self.vendor.fields.get(field)
        for group in NAMES[field] if own is None else [{name} for name in own.split()]:
            if found := [column for column in self.named(*group) if column not in taken]:
                return [column for column in found if "." not in self.table.header[column]] or found
        return []

    def rivals(self, field: str, kind: str) -> list[int]:
        """Return every column that could be the id, the likeliest first."""
        found = self._best(field, kind, ())
        for group in NAMES[field]:
            found += self.named(*group & (SURE_NAMES[field] | {"listingid", "variantid", "entryid"}))
        if f"{field.removesuffix('_id')}s" == kind and not self.named(normal(field)):
            found += self.named("id")
        return list(dict.fromkeys(found))

    def personal(self) -> list[int]:
        return [column for column, name in self.usable.items() if PERSONAL.fullmatch(name)]

    def has(self, *fields: str) -> bool:
        return all(self.candidates(field) for field in fields)

    def has_exact(self, field: str) -> bool:
        is_told = field in self.chosen or field in self.vendor.fields
        return self.has(field) if is_told else bool(SURE_NAMES[field] & {*self.usable.values()})

    def _best(self, field: str, kind: str, taken: Collection[int]) -> list[int]:
        found = self.candidates(field, taken)
        is_own_id = f"{field.removesuffix('_id')}s" == kind and field not in self.vendor.fields
        if is_own_id and not self.named(normal(field)):
            plain = self.named("id")
            found = plain + found if self.has_exact(field) else plain or found
        return found or (self.candidates("email") if kind == "users" and field == "user_id" else [])

    def only(
        self, field: str, kind: str, taken: Collection[int] = (), evidence: Evidence | None = None
    ) -> int | None:
        """Return the field's column. Where names leave a doubt, the cells may settle it."""
        found = self._best(field, kind, taken)
        if evidence and field in ("item_id", "user_id"):
            rivals = [column for column in self.rivals(field, kind) if column not in taken]
            found = evidence.settle_id(field, self.table, found, rivals, is_list=kind != "interactions")
        elif evidence and field == "timestamp" and len(found) > 1:
            found = evidence.finest_times(self.table, found)
        elif field in ("anonymous_id", "group_id"):
            found = found[:1]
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

    def has_owner(self) -> bool:
        """Say whether each row is someone's, or some order's. A business's e-mail address is no user."""
        is_event = self.has("timestamp") and (self.has_exact("type") or self.has("quantity"))
        return (
            self.has("user_id")
            or self.has("anonymous_id")
            or self.has_exact("order_id")
            or self.has_exact("email")
            or (self.has("email") and (is_event or not self.has("title")))
            or (self.has("device_id") and self.has("timestamp") and self.has_exact("type"))
        )

    def is_log(self) -> bool:
        is_sale = self.has_exact("order_id") or self.has("quantity") or self.has("timestamp")
        is_named = self.has_exact("item_title") and is_sale and self.kind_by_name not in ("items", "users")
        return self.has_owner() and (self.has("item_id") or is_named)

    def kind(self, beside_triples: bool, evidence: Evidence) -> str:
        table, by_name = self.table, self.kind_by_name
        if self.has("head", "relation", "tail"):
            return "triples"
        if self.is_log():
            return "interactions"
        if self.is_links(beside_triples):
            return "links"
        has_id = bool(self.named("id"))
        if self.has_exact("order_id") or (by_name == "interactions" and has_id and self.has_owner()):
            raise InvalidInput(
                f"{no_column(table, 'item_id')}, or import it together with its orders' lines."
            )
        if has_id and by_name in ("items", "users"):
            return by_name
        for field, kind, missing in (("item_id", "items", "user_id"), ("user_id", "users", "item_id")):
            if self.has(field):
                self._check_is_list(field, kind, missing, evidence)
                return kind
        if sum(map(self.has_exact, ("head", "relation", "tail"))) == 2:
            return "triples"
        if by_name == "users" and self.has("email"):
            return "users"
        is_product = any(map(fact_of, table.header)) and self.has("title") and not self.has("email")
        if has_id and (self.has_exact("title") or is_product):
            return "items"
        if has_id and not self.has("timestamp"):
            kinds = "users" if self.has("email") or self.personal() else "items or users"
            raise UnknownColumns(f"{table.name} could list {kinds}: say so with --as {table.name}=KIND.")
        raise UnknownColumns(
            f"{table.name} has no user_id, item_id or head column among {listed(table)}: "
            "name them with --column FIELD=NAME, or with --header if the file has none."
        )

    def _check_is_list(self, field: str, kind: str, missing: str, evidence: Evidence) -> None:
        """Refuse what may be a log. Only what may also be a list gets the advice to import it as one."""
        is_dated = self.has_exact("timestamp") or self.has_exact("event_id")
        # A catalogue may have a quantity in stock, and the time that each item was added.
        times = [self.usable[column] for column in self.candidates("timestamp")]
        is_event = any("created" not in name and "add" not in name for name in times)
        is_sale = is_event and self.has("quantity") and self.kind_by_name != kind
        is_doubtful = is_dated or self.has("rating") or self.kind_by_name == "interactions"
        repeats = evidence.repeats(self.table, self.candidates(field)[0])
        if not self.has("title"):
            is_sale |= (is_doubtful and self.kind_by_name != kind) or (repeats and kind == "users")
        if is_sale:
            may_be_list = not (repeats or is_dated or self.has("timestamp"))
            advice = f", or use --as {self.table.name}={kind} if it lists {kind}" * may_be_list
            raise InvalidInput(f"{no_column(self.table, missing)}{advice}.")
