"""Stages events and triples: rows that are only ever added, and are known by their identity."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from kgrec.store.bulk import bulk_insert
from kgrec.store.database import chunks
from kgrec.store.tables import import_claims

from .runs import Run, runs_of
from .turn import Turn

Row = tuple[Any, ...]


def stage(
    turn: Turn, import_id: int, table: sa.Table, columns: Sequence[str], batches: Iterable[list[Row]]
) -> Iterator[list[Row]]:
    """Write rows that end with `identity, import_id`, in order, and yield each batch's new ones."""
    shares_identities_with_api = table.name == "triples" or "event_id" in columns

    def write(rows: list[Row], look_first: bool) -> list[Row]:
        with turn.step(alone=shares_identities_with_api) as connection:
            claims: list[Run] = []
            if look_first:
                stored = stored_ids(connection, table, [row[-2] for row in rows])
                claims += runs_of(stored.values())
                rows = _first_of_each(row for row in rows if row[-2] not in stored)
            if rows:
                bulk_insert(connection, table, columns, rows)
                ends = sa.select(table.c.id).where(table.c.identity.in_([rows[0][-2], rows[-1][-2]]))
                ids = connection.scalars(ends).all()
                claims.append(Run(min(ids), max(ids)))
            claimed = ((import_id, table.name, *run) for run in claims)
            bulk_insert(connection, import_claims, import_claims.c.keys(), claimed)
        return rows

    # Most batches hold nothing that is stored, and the unique index says so for free.
    expects_repeats = False
    for batch in batches:
        try:
            added = write(batch, look_first=expects_repeats)
        except sa.exc.IntegrityError:
            added = write(batch, look_first=True)
        expects_repeats = len(added) < len(batch)
        yield added


def stored_ids(connection: sa.Connection, table: sa.Table, identities: Sequence[bytes]) -> dict[bytes, int]:
    query = sa.select(table.c.identity, table.c.id).where(
        table.c.identity.in_(sa.bindparam("wanted", expanding=True))
    )
    found: dict[bytes, int] = {}
    for chunk in chunks(sorted(identities)):
        found.update(connection.execute(query, {"wanted": chunk}).all())
    return found


def _first_of_each(rows: Iterable[Row]) -> list[Row]:
    firsts: dict[bytes, Row] = {}
    for row in rows:
        firsts.setdefault(row[-2], row)
    return list(firsts.values())
