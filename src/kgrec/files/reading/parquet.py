"""Reads Parquet. Its typed cells become text, so that every format is checked by the same rules."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

import duckdb

from kgrec.errors import InvalidInput
from kgrec.files.table import Table
from kgrec.files.workspace import file_literal, literal

from .loader import Loader, header_of
from .sources import Source

PARTITION = re.compile(r"([^/=]+)=([^/]*)/")
NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read(loader: Loader, source: Source) -> Table:
    # A column's recorded minimum and maximum leave out NaN, so DuckDB must not reason from them.
    rows = f"read_parquet({file_literal(source.path)}, hive_partitioning=false, can_have_nan=true)"
    try:
        columns = loader.workspace.all(f"DESCRIBE FROM {rows}")
        texts = [(name, _as_text(f"#{place}", kind)) for place, (name, kind, *_) in enumerate(columns, 1)]
        texts += [(name, text) for name, text in _partitions(source) if name not in dict(texts)]
        header = header_of([name for name, _ in texts])
        table = Table(source.name, "Parquet", header, unit="row", may_be_untidy=False)
        cells = ", ".join(f"nullif({text}, '') AS c{place}" for place, (_, text) in enumerate(texts))
        return loader.from_query(table, f"SELECT row_number() OVER () AS line, {cells} FROM {rows}")
    except duckdb.OutOfMemoryException:
        raise
    except duckdb.Error as error:
        cause = str(error).splitlines()[0].replace(str(source.path), source.name)
        raise InvalidInput(f"{source.name} cannot be read as Parquet: {cause}") from None


def _as_text(cell: str, kind: str) -> str:
    if kind == "BLOB":  # how Hive and Impala store text; other bytes keep DuckDB's escapes
        return f"coalesce(try(decode({cell})), {cell}::VARCHAR)"
    if kind == "BLOB[]":
        return f"to_json([{_as_text('part', 'BLOB')} FOR part IN {cell}])::VARCHAR"
    if kind.endswith("]") or kind.startswith(("STRUCT", "MAP")):
        return f"to_json({cell})::VARCHAR"
    if kind.startswith(("DOUBLE", "FLOAT", "DECIMAL")):  # the id 17850.0 is 17850, and NaN is a gap
        return rf"regexp_replace({cell}::VARCHAR, '\.0+$|^-?nan$', '')"
    return f"{cell}::VARCHAR"


def _partitions(source: Source) -> Iterator[tuple[str, str]]:
    """Spark and pandas move a column into folders' names, as in `type=view/part-0.parquet`."""
    for name, value in PARTITION.findall(source.name):
        yield unquote(name), literal("" if value == NO_PARTITION else unquote(value))
