"""The API key and the admin key."""

import secrets
from typing import NamedTuple

import sqlalchemy as sa

from kgrec.errors import InvalidInput
from kgrec.settings import Settings

from .database import Database, insert
from .tables import keys


class Keys(NamedTuple):
    api: str
    admin: str


def load(database: Database, settings: Settings) -> Keys:
    """Return the settings' keys, or else ones generated once and kept in the database, so replicas agree."""
    with database.connect() as connection:
        query = sa.select(keys.c.role, keys.c.secret).where(keys.c.role.in_(Keys._fields))
        if len(stored := dict(connection.execute(query).all())) < len(Keys._fields):
            fresh = [{"role": role, "secret": f"kg_{role}_{secrets.token_hex(24)}"} for role in Keys._fields]
            connection.execute(insert(connection, keys).values(fresh).on_conflict_do_nothing())
            stored = dict(connection.execute(query).all())
    found = Keys(
        api=settings.api_key.get_secret_value() if settings.api_key else stored["api"],
        admin=settings.admin_key.get_secret_value() if settings.admin_key else stored["admin"],
    )
    if found.api == found.admin:
        raise InvalidInput("KGREC_API_KEY and KGREC_ADMIN_KEY must differ, or every caller is an admin.")
    return found
