"""Lists the stored users."""

from .database import Database
from .tables import changes, existing


def every_user_id(database: Database, limit: int | None = None) -> list[str]:
    """Return the sorted ids of the users who have an event or a record."""
    query = existing("user", changes.c.key)
    with database.connect() as connection:
        return list(connection.scalars(query.order_by(changes.c.key).limit(limit)))
