"""Reads what an import needs to know about the data that is stored already."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from kgrec.store.bulk import pages
from kgrec.store.catalogue import TABLES
from kgrec.store.changes import Kind
from kgrec.store.database import Database
from kgrec.store.events import FIELDS
from kgrec.store.tables import changes, event_is_visible, events, imports, items, triple_is_visible, triples


class PastImport(NamedTuple):
    id: int
    state: str
    created_at: float
    files: list[str]


def past_imports(database: Database) -> list[PastImport]:
    query = sa.select(imports).where(imports.c.state.in_(["imported", "undone"])).order_by(imports.c.id)
    with database.connect() as connection:
        return [PastImport(*row) for row in connection.execute(query)]


def imported_events(
    database: Database, period: tuple[float, float] | None, prefix: bytes
) -> Iterator[Sequence[Any]]:
    """Yield (id, identity, import_id, *FIELDS) for deleted events, and for some imported ones.

    Those are the undated, those in the period, and those whose identity starts with the prefix.
    """
    is_wanted = events.c.timestamp.is_(None) | events.c.identity.between(prefix, prefix.ljust(16, b"\xff"))
    if period:
        is_wanted |= events.c.timestamp.between(*period)
    query = sa.select(*events.c["id", "identity", "import_id", *FIELDS]).where(
        is_wanted,
        events.c.identity.is_not(None),
        events.c.item_id.is_(None) | (events.c.import_id.is_not(None) & event_is_visible),
    )
    with database.read() as connection:
        for page in pages(connection, query):
            yield from page


def known_ids(database: Database, with_active_users: bool) -> Iterator[tuple[str, str, str]]:
    """Yield the stored ids as (kind, role, id).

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


def item_states(database: Database, mark: str) -> Iterator[tuple[str, bool, bool]]:
    """Yield each item of the catalogue, whether it is available, and whether its metadata has the mark."""
    query = sa.select(items.c.item_id, items.c.available, items.c.metadata).where(~items.c.deleted)
    with database.read() as connection:
        for key, available, metadata in connection.execute(query):
            yield key, available, metadata.get(mark) is True
