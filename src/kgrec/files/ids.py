"""Reads lists of ids, such as the users to recommend for, from any file that an import could read."""

from collections.abc import Sequence
from pathlib import Path

from kgrec.errors import InvalidInput

from .bad_rows import BadRows
from .column_names import ID_NAMES, normal
from .columns import MappedTable, id_columns, listed
from .options import ImportOptions
from .reading import formats
from .reading.loader import Loader
from .reading.sources import Source, Sources
from .shapes.checking import RowChecker
from .workspace import Workspace, temporary_workspace


def read_id_columns(path: Path, columns: Sequence[str]) -> list[list[str]]:
    """Return a list for each of `user_id` and `item_id` that is asked for, in file order, with repeats."""
    with temporary_workspace() as workspace:
        source, *others = Sources(workspace, [path]).files
        if others:
            raise InvalidInput(f"{path} holds several files; name one.")
        checker = _read(workspace, source, columns, header=[])
        table = checker.mapped.table
        if len(columns) == len(table.header) == 1 and normal(table.header[0]) not in ID_NAMES:  # no header
            checker = _read(workspace, source, columns, header=list(columns))
        for name in columns:
            if name not in checker.mapped.fields:
                raise InvalidInput(f"{table.name} has no {name} column among {listed(table)}.")
            checker.add_id(name, required=True)
        typed = checker.good_rows()
        return [[key for (key,) in workspace.rows(f"SELECT {name} FROM {typed}")] for name in columns]


def _read(workspace: Workspace, source: Source, columns: Sequence[str], header: list[str]) -> RowChecker:
    loader = Loader(workspace, ImportOptions(header=header), BadRows(workspace, skip=False))
    table = formats.read(loader, source)[0]
    return RowChecker(loader, MappedTable(table, "ids", id_columns(table, columns), others=[]))
