"""Retires the items that a whole catalogue no longer has, and brings them back when it has them again."""

import json

from kgrec.errors import InvalidInput
from kgrec.files.reading.loader import Loader
from kgrec.files.workspace import literal
from kgrec.store.database import Database
from kgrec.store.imports.known import item_states
from kgrec.wording import counted

from .checking import PreparedFile

RETIRED = "retired"  # metadata, which tells a retired item from one that is out of stock
MOST_RETIRED = 0.4  # of the available items


def rows(loader: Loader, database: Database, files: list[PreparedFile]) -> tuple[str, int]:
    """Return a query like a catalogue's, to go before the files' own rows, and how many items it retires."""
    workspace, catalogues = loader.workspace, [file for file in files if file.mapped.kind == "items"]
    if not any(file.count for file in catalogues):
        raise InvalidInput("--replace needs a catalogue, and these files list no items.")
    if any(file.mapped.table.skipped["bad"] for file in catalogues):
        raise InvalidInput("--replace needs the whole catalogue, but this one has bad rows or is cut short.")
    types = {"key": "VARCHAR", "available": "BOOLEAN", "is_retired": "BOOLEAN"}
    stored = workspace.load(item_states(database, RETIRED), types)
    listed = " UNION ALL ".join(f"SELECT key FROM ({file.rows})" for file in catalogues)
    missing = f"{stored} WHERE available AND key NOT IN ({listed})"
    retired, available = workspace.count(missing), workspace.count(f"{stored} WHERE available")
    if retired > max(1, MOST_RETIRED * available) and not loader.options.allow_shrink:
        raise InvalidInput(
            f"--replace would retire {retired:,} of {counted(available, 'available item')}, so the catalogue "
            "may be cut short. If it is whole, import it once with --replace --allow-shrink."
        )
    gone, back = (
        literal(json.dumps({"available": is_back, f"metadata.{RETIRED}": None if is_back else True}))
        for is_back in (False, True)
    )
    query = (
        f"SELECT key, 0 AS position, {gone} AS fields FROM {missing} "
        f"UNION ALL SELECT key, 0, {back} FROM {stored} WHERE is_retired AND key IN ({listed})"
    )
    return query, retired
