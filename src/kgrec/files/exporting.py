"""Writes stored data as CSV or Parquet that imports again unchanged."""

import shutil
from pathlib import Path

from kgrec.errors import Conflict
from kgrec.kernels.arrays import Floats
from kgrec.settings import Settings
from kgrec.store import catalogue, changes, exports, tables
from kgrec.store.database import Database
lazy from kgrec.bundle.parts import KDGAT
lazy from kgrec.bundle.storage import Storage
lazy from kgrec.bundle.texts import Texts

from .options import ExportKind
from .shapes import identity
from .workspace import Workspace, literal, temporary_workspace
from .writing import destination, write_csv

COLUMNS = {
    ExportKind.interactions: (tables.events, "user_id item_id type rating timestamp value order_id event_id"),
    ExportKind.items: (tables.items, "item_id title available group_id attributes metadata"),
    ExportKind.users: (tables.users, "user_id title attributes metadata"),
    ExportKind.triples: (tables.triples, "head relation tail"),
}
TYPES = {"rating": "DOUBLE", "value": "DOUBLE", "timestamp": "DOUBLE", "available": "BOOLEAN"}


def export(database: Database, settings: Settings, kind: ExportKind, out: Path | None, parquet: bool) -> int:
    """Write to a file or to standard output, and return the number of rows."""
    with temporary_workspace(settings.folder("exporting")) as workspace:
        if kind == ExportKind.embeddings:
            rows, types = _embeddings(workspace, database, settings, "FLOAT" if parquet else "DOUBLE")
        else:
            rows, types = _stored(workspace, database, kind)
        query = f"SELECT {', '.join(types)} FROM {rows}"
        if parquet:
            written = workspace.new_path()
            workspace.run(f"COPY ({query}) TO {literal(str(written))} (FORMAT parquet)")
            with written.open("rb") as source, destination(out) as file:
                shutil.copyfileobj(source, file)
        else:
            write_csv(out, list(types), workspace.rows(query))
        return workspace.count(rows)


def _stored(workspace: Workspace, database: Database, kind: ExportKind) -> tuple[str, dict[str, str]]:
    table, names = COLUMNS[kind]
    types = {name: TYPES.get(name, "VARCHAR") for name in names.split()}
    if kind != ExportKind.interactions:
        return workspace.spooled(workspace.spool(exports.rows(database, table, list(types))), types), types
    stored = exports.rows(database, table, [*types, "identity"])
    path = workspace.spool((*row[:-1], row[-1] and row[-1].hex()) for row in stored)
    rows = workspace.spooled(path, types | {"identity": "VARCHAR"})
    with_identities = f"(SELECT *, {identity.for_export()} AS kgrec_identity FROM {rows})"
    return with_identities, types | {"kgrec_identity": "VARCHAR"}


def _embeddings(
    workspace: Workspace, database: Database, settings: Settings, number: str
) -> tuple[str, dict[str, str]]:
    found = active_embeddings(database, settings)
    rows = (
        (key, kind, *vector.astype(str))
        for kind, (keys, vectors) in found.items()
        for key, vector in zip(keys, vectors, strict=True)
    )
    width = max(vectors.shape[1] for _, vectors in found.values())
    types = {"id": "VARCHAR", "kind": "VARCHAR"} | {f"e{position}": number for position in range(width)}
    return workspace.spooled(workspace.spool(rows), types), types


def active_embeddings(database: Database, settings: Settings) -> dict[str, tuple[list[str], Floats]]:
    """Return ids and vectors under "item" and "user". A user's vector times an item's is their score."""
    checksum = changes.head(database).checksum
    part = Storage(settings).open(checksum).parts.get(KDGAT) if checksum else None
    if part is None:
        raise Conflict("There are no embeddings yet: run `kgrec train` first.")
    embeddings = {}
    kind: changes.Kind
    for kind in ("item", "user"):
        ids = list(Texts(part.arrays, f"{kind}_ids"))
        existing = catalogue.existing_ids(database, kind, ids)
        rows = [row for row, key in enumerate(ids) if key in existing]
        embeddings[str(kind)] = [ids[row] for row in rows], part.arrays[f"{kind}_vectors"][rows]
    return embeddings
