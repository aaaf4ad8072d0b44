"""Turns rows of an id, a property and its value into one row for each id."""

from collections import defaultdict

from kgrec.files.columns import ColumnFinder
from kgrec.files.reading.loader import Loader, header_of
from kgrec.files.table import Table
from kgrec.files.workspace import literal, literals

PROPERTY = "property propertyname attribute attributename attributecode key metakey field fieldname feature"
VALUE = "value propertyvalue attributevalue metavalue fieldvalue featurevalue"
MOST_COLUMNS = 50  # rarer properties stay text
# A time that sorts, whether it is a number or ISO 8601.
TIME = "coalesce(try_cast({0} AS DOUBLE), epoch(try_cast({0} AS TIMESTAMPTZ)), 0)"

type Columns = tuple[int, int, int, int | None]


def pivot(loader: Loader, tables: list[Table]) -> list[Table]:
    """Reshape such tables in place. Parts with one header go into the first, and the others are returned."""
    alike: dict[tuple[Columns, tuple[str, ...]], list[Table]] = defaultdict(list)
    for table in tables:
        if columns := _columns(loader, table):
            alike[columns, tuple(table.header)].append(table)
    for (columns, _), parts in alike.items():
        _pivot(loader, parts, *columns)
    return [part for parts in alike.values() for part in parts[1:]]


def _columns(loader: Loader, table: Table) -> Columns | None:
    """Return the columns of the id, the property, the value and the time."""
    finder = ColumnFinder(table, loader.options)
    ids = finder.candidates("item_id") + finder.candidates("user_id") or finder.named("id")
    names, values = finder.named(*PROPERTY.split()), finder.named(*VALUE.split())
    times = finder.candidates("timestamp") + finder.named("updatedat")
    rest = finder.usable.keys() - {*ids, *names, *values, *times, *finder.named("id", "metaid")}
    is_list = finder.given_kind in (None, "items", "users")
    if is_list and len(ids) == len(names) == len(values) == 1 and not rest:
        return ids[0], names[0], values[0], times[0] if times else None
    return None


def _pivot(loader: Loader, parts: list[Table], key: int, name: int, value: int, time: int | None) -> None:
    """The latest value of a property counts. Several at one time are a list."""
    workspace, table = loader.workspace, parts[0]
    moment = "0" if time is None else TIME.format(f"c{time}")
    cells = f"line, c{key} AS key, c{name} AS name, c{value} AS value, {moment} AS moment"
    rows = " UNION ALL ".join(f"SELECT {cells} FROM {part.rows}" for part in parts)
    incomplete = "key IS NULL OR name IS NULL OR value IS NULL"
    table.skipped["with an empty cell"] += workspace.count(f"({rows}) WHERE {incomplete}")
    latest = workspace.create(
        f"SELECT key, name, min(line) AS line, string_agg(DISTINCT value, '|' ORDER BY value) AS value FROM ("
        f"  FROM ({rows}) WHERE NOT ({incomplete}) QUALIFY moment = max(moment) OVER (PARTITION BY key, name)"
        ") GROUP BY key, name"
    )
    commonest = f"SELECT name FROM {latest} GROUP BY name ORDER BY count() DESC, name LIMIT {MOST_COLUMNS}"
    names = [name for (name,) in workspace.all(commonest)]
    columns = [(table.header[key], "key")]
    columns += zip(
        header_of(names), (f"any_value(value) FILTER (name = {literal(n)})" for n in names), strict=True
    )
    if workspace.any(latest, is_rare := f"name NOT IN {literals(names)}"):
        rare = f"to_json(map_from_entries(list((name, value)) FILTER ({is_rare})))::VARCHAR"
        columns.append(("attributes", rare))
    workspace.rebuild(table, columns, f"{latest} GROUP BY key", "row_number() OVER (ORDER BY min(line), key)")
    workspace.run(f"DROP TABLE {latest}")
    table.is_sparse, table.unit = True, "id number"
    table.format += ", a property in each row" + f", with {len(parts) - 1} more like it" * (len(parts) > 1)
