"""Parquet. Its typed cells become text, so that every format is checked by the same rules."""

import duckdb

from ...errors import InvalidInput
from ..table import Table
from ..workspace import file_literal
from .loader import Loader, header_of
from .sources import Source


def read(loader: Loader, source: Source) -> Table:
    rows = f"read_parquet({file_literal(source.path)}, hive_partitioning=false)"
    try:
        columns = loader.workspace.all(f"DESCRIBE FROM {rows}")
        header = header_of([name for name, *_ in columns])
        table = Table(source.name, "Parquet", header, unit="row", is_edited_by_hand=False)
        cells = []
        for position, (_, kind, *_) in enumerate(columns):
            is_nested = kind.endswith("]") or kind.startswith(("STRUCT", "MAP"))
            cell = f"to_json(#{position + 1})" if is_nested else f"#{position + 1}"
            if kind.startswith(("DOUBLE", "FLOAT", "DECIMAL")) and not is_nested:  # the id 17850.0 is 17850
                cell = rf"regexp_replace({cell}::VARCHAR, '\.0+$', '')"
            cells.append(f"nullif({cell}::VARCHAR, '') AS c{position}")
        return loader.from_query(
            table, f"SELECT row_number() OVER () AS line, {', '.join(cells)} FROM {rows}"
        )
    except duckdb.OutOfMemoryException:
        raise
    except duckdb.Error as error:
        cause = str(error).splitlines()[0].replace(str(source.path), source.name)
        raise InvalidInput(f"{source.name} cannot be read as Parquet: {cause}") from None
