"""Finds users whose data a bundle still holds although the store no longer does."""

from collections.abc import Sequence

import sqlalchemy as sa

from .database import Database, chunks
from .tables import event_is_visible, events, users


def deleted(database: Database, user_ids: Sequence[str]) -> set[str]:
    query = sa.select(users.c.user_id).where(users.c.deleted)
    return _among(database, query, users.c.user_id, user_ids)


def with_events_up_to(database: Database, last_event: int, user_ids: Sequence[str]) -> set[str]:
    query = sa.select(events.c.user_id).distinct().where(events.c.id <= last_event, event_is_visible)
    return _among(database, query, events.c.user_id, user_ids)


def _among(
    database: Database, query: sa.Select[str], key: sa.Column[str], user_ids: Sequence[str]
) -> set[str]:
    with database.connect() as connection:
        return {
            found for chunk in chunks(user_ids) for found in connection.scalars(query.where(key.in_(chunk)))
        }
