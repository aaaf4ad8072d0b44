"""What an import needs to know about the data that is stored already."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from kgrec.store.catalogue import TABLES
from kgrec.store.changes import Kind
from kgrec.store.database import Database
from kgrec.store.tables import changes, imports, items, triple_is_visible, triples


class PastImport(NamedTuple):
    id: int
    state: str
    created_at: float
    files: list[str]


def past_imports(database: Database) -> list[PastImport]:
    query = sa.select(imports).where(imports.c.state.in_(["imported", "undone"])).order_by(imports.c.id)
    with database.connect() as connection:
        return [PastImport(*row) for row in connection.execute(query)]


def known_ids(database: Database, with_active_users: bool) -> Iterator[tuple[str, str, str]]:
    """Stored ids as (kind, role, id).

    A role is `active` (has events), `listed` (in the catalogue), `described` (has attributes), `deleted`, or
    `entity` (named by a triple, and so perhaps an item).
    """
    queries: list[tuple[Kind, str, sa.Select[Any]]] = []
    for kind, table in TABLES.items():
        keys = sa.select(table.c[f"{kind}_id"])
        queries += [
            (kind, "deleted", keys.where(table.c.deleted)),
            (kind, "listed", keys.where(~table.c.deleted)),
        ]
        if kind == "item" or with_active_users:
            active = sa.select(changes.c.key).where(changes.c.kind == kind, changes.c.events > 0)
            queries.append((kind, "active", active))
    described = sa.select(items.c.item_id).where(sa.cast(items.c.attributes, sa.Text) != "{}")
    queries.append(("item", "described", described))
    for end in (triples.c["head"], triples.c["tail"]):
        queries.append(("item", "entity", sa.select(end).where(triple_is_visible).distinct()))
    with database.read() as connection:
        for kind, role, query in queries:
            yield from ((kind, role, key) for key in connection.scalars(query))
