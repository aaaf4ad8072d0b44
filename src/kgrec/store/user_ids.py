"""Lists the stored users."""

import sqlalchemy as sa

from .database import Database
from .tables import changes, user_exists, users


def every_user_id(database: Database, limit: int | None = None) -> list[str]:
    """Those with an event or a description, sorted."""
    query = (
        sa.select(changes.c.key)
        .outerjoin(users, users.c.user_id == changes.c.key)
        .where(changes.c.kind == "user", user_exists)
    )
    with database.connect() as connection:
        return list(connection.scalars(query.order_by(changes.c.key).limit(limit)))
