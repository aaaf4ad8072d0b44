"""The active version's embeddings, for use outside kgrec."""

from kgrec.bundle.parts import KDGAT
from kgrec.bundle.storage import Storage
from kgrec.bundle.texts import Texts
from kgrec.errors import Conflict
from kgrec.kernels.arrays import Floats
from kgrec.settings import Settings
from kgrec.store import catalogue, changes
from kgrec.store.database import Database


def active_embeddings(database: Database, settings: Settings) -> dict[str, tuple[list[str], Floats]]:
    """Ids and vectors, under "item" and "user". A user's vector times an item's is their score."""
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
