"""Records who activated, imported, erased or rotated what. A user is named only by a keyed digest."""

import time
from contextvars import ContextVar
from typing import NamedTuple

import sqlalchemy as sa

from .database import Database
from .deletions import Digests
from .tables import audit_log

# A key's role over HTTP, and for a job that was asked for there; "worker" for what a worker starts itself.
role: ContextVar[str] = ContextVar("role", default="command line")


class Entry(NamedTuple):
    at: float
    role: str
    action: str
    subject: str


def record(connection: sa.Connection, action: str, subject: str) -> None:
    """Add an entry in the transaction that does the deed, so that neither commits without the other."""
    connection.execute(sa.insert(audit_log), Entry(time.time(), role.get(), action, subject)._asdict())


def user(connection: sa.Connection, user_id: str) -> str:
    """Return the subject that stands for a user."""
    return f"user {Digests(connection).of_id(user_id).hex()}"


def newest_first(database: Database, limit: int, user_id: str | None = None) -> list[Entry]:
    query = sa.select(*audit_log.c[Entry._fields]).order_by(audit_log.c.id.desc()).limit(limit)
    with database.connect() as connection:
        if user_id is not None:
            query = query.where(audit_log.c.subject == user(connection, user_id))
        return list(map(Entry._make, connection.execute(query)))
