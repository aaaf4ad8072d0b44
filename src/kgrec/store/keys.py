"""The API key and the admin key."""

import math
import secrets
import time
from typing import NamedTuple

import sqlalchemy as sa

from kgrec.errors import Conflict, InvalidInput
from kgrec.schema.replies import Role
from kgrec.settings import Settings

from . import audit
from .database import Database, insert
from .tables import keys


class Keys(NamedTuple):
    api: str
    admin: str


class Accepted(NamedTuple):
    role: Role
    secret: bytes
    until: float


def load(database: Database, settings: Settings) -> Keys:
    """Return the settings' keys, or else ones generated once and kept in the database, so replicas agree."""
    return Keys(**{k.role: k.secret.decode() for k in accepted(database, settings) if k.until == math.inf})


def accepted(database: Database, settings: Settings) -> list[Accepted]:
    """Return each role's key, and then the replaced ones that were given a grace."""
    with database.connect() as connection:
        query = sa.select(keys).where(keys.c.role.in_(Keys._fields))
        if len(stored := connection.execute(query).all()) < len(Keys._fields):
            fresh = [{"role": role, "secret": _new_key(role)} for role in Keys._fields]
            connection.execute(insert(connection, keys).values(fresh).on_conflict_do_nothing())
            stored = connection.execute(query).all()
    current = [Accepted(k.role, (_given(settings, k.role) or k.secret).encode(), math.inf) for k in stored]
    if len({key.secret for key in current}) < len(current):
        raise InvalidInput("KGREC_API_KEY and KGREC_ADMIN_KEY must differ, or every caller is an admin.")
    replaced = (key for key in stored if key.previous and not _given(settings, key.role))
    return current + [Accepted(key.role, key.previous.encode(), key.previous_until) for key in replaced]


def rotate(database: Database, settings: Settings, role: Role, grace_seconds: float) -> str:
    """Return a role's new key. The old one works for the grace, and any older one no longer."""
    if _given(settings, role):
        raise Conflict(f"KGREC_{role.upper()}_KEY sets this key; change it there, or unset it everywhere.")
    load(database, settings)
    previous = keys.c.secret if grace_seconds > 0 else None
    new = sa.update(keys).values(previous=previous, previous_until=time.time() + grace_seconds)
    with database.transaction() as connection:
        connection.execute(new.values(secret=(secret := _new_key(role))).where(keys.c.role == role))
        audit.record(connection, "rotated", f"the {role} key")
    return secret


def _given(settings: Settings, role: str) -> str | None:
    key = getattr(settings, f"{role}_key")
    return key and key.get_secret_value()


def _new_key(role: str) -> str:
    return f"kg_{role}_{secrets.token_hex(24)}"
