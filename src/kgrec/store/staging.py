"""How the API's writes meet rows that imports hold, visible or not."""

from collections.abc import Sequence

import sqlalchemy as sa

from . import changes
from .database import chunks
from .tables import changes as change_log
from .tables import events, import_edits, is_published, staged_counts, staged_records, triples


def taken_identities(
    connection: sa.Connection, revision: int, table: sa.Table, identities: Sequence[bytes]
) -> set[bytes]:
    """Return those of the API's identities that are stored. They now stay, whatever becomes of an import.

    A row that is only staged gives way, since its import may yet be abandoned.
    """
    taken: set[bytes] = set()
    for chunk in chunks(identities):
        query = sa.select(table.c.identity, table.c.import_id).where(table.c.identity.in_(chunk))
        owners = dict(connection.execute(query).all())
        taken.update(owners)
        if imported := [identity for identity, owner in owners.items() if owner is not None]:
            chosen = table.c.identity.in_(imported)
            taken -= discard(connection, table, chosen)
            connection.execute(sa.update(table).where(chosen).values(import_id=None))
            if table is events:  # an undo in progress recounts the users who changed
                users = connection.scalars(sa.select(events.c.user_id).where(chosen))
                changes.record(connection, revision, "user", dict.fromkeys(users, 0))
    return taken


def discard(connection: sa.Connection, table: sa.Table, chosen: sa.ColumnElement[bool]) -> set[bytes]:
    """Delete the chosen rows that are hidden, and return their identities."""
    rows = connection.execute(sa.delete(table).where(chosen, ~is_published(table)).returning(table)).all()
    if rows and table is events:
        connection.execute(
            sa.insert(staged_counts),
            [
                {"import_id": row.import_id, "kind": kind, "key": key, "events": -1}
                for row in rows
                for kind, key in (("user", row.user_id), ("item", row.item_id))
            ],
        )
    return {row.identity for row in rows}


def forget_user(connection: sa.Connection, user_id: str) -> None:
    """Remove what imports keep about a user, staged or for an undo."""
    discard(connection, events, events.c.user_id == user_id)
    discard(connection, triples, names_user(user_id))
    for table in (import_edits, staged_records):
        connection.execute(sa.delete(table).where(table.c.kind == "user", table.c.key == user_id))


def names_user(user_id: str) -> sa.ColumnElement[bool]:
    """Select the triples that name a user. An id that is an item's too names the item."""
    is_item = sa.exists().where(change_log.c.kind == "item", change_log.c.key == user_id)
    return ((triples.c["head"] == user_id) | (triples.c["tail"] == user_id)) & ~is_item
