"""The active version's embeddings, for use outside kgrec."""

from ..arrays import Floats
from ..errors import Conflict
from ..settings import Settings
from ..store import catalogue, changes
from ..store.database import Database
from .parts import KDGAT
from .storage import Storage
from .texts import Texts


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
