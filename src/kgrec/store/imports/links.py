"""Keeps the links between visitors and users that imports find. They are merges that can be undone."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from kgrec.store import changes, tables
from kgrec.store.database import Database, chunks, insert
from kgrec.store.tables import event_is_visible, events, is_published, merges


def stored(database: Database) -> Iterator[Sequence[str]]:
    """Yield each visitor with their user."""
    with database.read() as connection:
        yield from connection.execute(sa.select(merges.c.source, merges.c.target).where(is_published(merges)))


def stage(connection: sa.Connection, import_id: int, links: Sequence[Sequence[Any]]) -> None:
    rows = [{"source": source, "target": target, "import_id": import_id} for source, target in links]
    connection.execute(insert(connection, merges).on_conflict_do_nothing(), rows)


def publish(connection: sa.Connection, revision: int, import_id: int) -> None:
    """Move the events that the visitors had before the import."""
    for source, target in connection.execute(with_events(import_id)).all():
        moved = _move(connection, revision, source, target, sa.true())
        this = (merges.c.source == source) & (merges.c.target == target)
        connection.execute(sa.update(merges).where(this).values(moved=moved))


def with_events(import_id: int) -> sa.Select[str, str]:
    log = tables.changes.c
    has_events = sa.exists().where(log.kind == "user", log.key == merges.c.source, log.events > 0)
    return sa.select(merges.c.source, merges.c.target).where(merges.c.import_id == import_id, has_events)


def revert(connection: sa.Connection, revision: int, import_id: int) -> None:
    """Give the visitors their events back. A sweep removes the links."""
    ours = sa.select(*merges.c["source", "target", "moved"]).where(
        merges.c.import_id == import_id, merges.c.moved.is_not(None)
    )
    for source, target, moved in connection.execute(ours).all():
        for ids in chunks(moved):
            _move(connection, revision, target, source, events.c.id.in_(ids))


def _move(
    connection: sa.Connection, revision: int, source: str, target: str, which: sa.ColumnElement[bool]
) -> list[int]:
    move = sa.update(events).where(events.c.user_id == source, event_is_visible, which).values(user_id=target)
    moved = list(connection.scalars(move.returning(events.c.id)))
    if moved:
        changes.record(connection, revision, "user", {source: -len(moved), target: len(moved)})
    return moved
