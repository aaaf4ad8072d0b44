"""Trained versions, and which one is active."""

import time
from dataclasses import asdict, dataclass, field
from typing import Any

import sqlalchemy as sa

from kgrec.bundle.storage import Storage, StoreUnavailable
from kgrec.errors import Conflict, NotFound, Unavailable

from . import audit, jobs
from .database import Database, keep_writers_out
from .tables import state, versions


@dataclass(frozen=True, kw_only=True)
class Trained:
    """A training run reports this of itself."""

    checksum: str | None
    data_revision: int
    last_event: int
    events: int
    settings: dict[str, Any]
    metrics: dict[str, float]
    timings: dict[str, float]
    notes: list[str]
    created_at: float = field(default_factory=time.time)


@dataclass(frozen=True, kw_only=True)
class Version(Trained):
    version: int
    retired_at: float | None
    active: bool


CHECKSUMS = sa.select(versions.c.checksum).where(versions.c.checksum.is_not(None))
_ALL = sa.select(
    versions, sa.func.coalesce(versions.c.version == state.c.active_version, False).label("active")
).join(state, sa.true())


def newest_first(database: Database) -> list[Version]:
    with database.connect() as connection:
        return [
            Version(**row) for row in connection.execute(_ALL.order_by(versions.c.version.desc())).mappings()
        ]


def checksums(database: Database) -> set[str]:
    """Return the checksums of the bundles that versions name."""
    with database.connect() as connection:
        return set(connection.scalars(CHECKSUMS))


def active(database: Database) -> Version | None:
    with database.connect() as connection:
        row = connection.execute(_ALL.where(versions.c.version == state.c.active_version)).mappings().first()
    return Version(**row) if row else None


def choice(connection: sa.Connection) -> tuple[int | None, bool]:
    """Return the active version, and whether it is held: someone rolled back to it, and it has stayed."""
    version, held = connection.execute(sa.select(state.c.active_version, state.c.held)).one()
    return version, held


def next_number(connection: sa.Connection) -> int:
    return int(connection.scalar(sa.select(sa.func.max(versions.c.version))) or 0) + 1


def is_held_against(connection: sa.Connection, asked_at: int) -> bool:
    """Return whether someone rolled back after a training was asked for at this revision."""
    return bool(connection.execute(jobs.ROLLED_BACK_AT).scalar_one() > asked_at)


def publish(connection: sa.Connection, trained: Trained, activates: bool = True) -> int:
    """Record a new version, inside a `Database.write`."""
    number = next_number(connection)
    connection.execute(sa.insert(versions).values(version=number, **asdict(trained)))
    if activates:
        _switch(connection, number, held=False)
    return number


def activate(database: Database, storage: Storage, number: int) -> None:
    """Make a version the active one, if its files are whole. Going back to an older one also holds it."""
    with database.connect() as connection:
        checksum = _checksum(connection, number)
    try:
        storage.open(checksum)
    except StoreUnavailable:
        raise
    except Unavailable as error:
        raise Conflict(f"Version {number} cannot be activated: its files are missing or damaged.") from error
    with database.write() as (connection, _):
        _checksum(connection, number)  # it may have been pruned meanwhile
        _switch(connection, number, held=number + 1 < next_number(connection))


def _checksum(connection: sa.Connection, number: int) -> str:
    found = connection.execute(sa.select(versions.c.checksum).where(versions.c.version == number)).first()
    if found is None:
        raise NotFound(f"There is no model version {number}.")
    if found.checksum is None:
        raise Conflict(f"Version {number} has been pruned, so it cannot be activated.")
    return found.checksum


def _switch(connection: sa.Connection, number: int, held: bool) -> None:
    was_active = versions.c.version == sa.select(state.c.active_version).scalar_subquery()
    connection.execute(sa.update(versions).where(was_active).values(retired_at=time.time()))
    since = state.c.revision if held else 0
    connection.execute(sa.update(state).values(active_version=number, held=held, held_revision=since))
    audit.record(connection, "activated", f"version {number}")
    jobs.cancel_automatic_training(connection, f"Version {number} became active meanwhile.")


def replace_bundle(database: Database, old_checksum: str, new_checksum: str) -> None:
    with database.write() as (connection, _):
        connection.execute(
            sa.update(versions).where(versions.c.checksum == old_checksum).values(checksum=new_checksum)
        )


def prune(database: Database, keep: int, retired_before: float) -> set[str]:
    """Forget the bundles of old versions, and return those that no version names any longer.

    The active version stays, and so does one that a process may not have left yet.
    """
    with database.transaction() as connection:
        keep_writers_out(connection)
        active_version, _ = choice(connection)
        kept = connection.execute(
            sa.select(versions).where(versions.c.checksum.is_not(None)).order_by(versions.c.version)
        ).all()
        old = {
            row.version
            for row in kept[:-keep]
            if row.version != active_version and (row.retired_at or 0) < retired_before
        }
        connection.execute(sa.update(versions).where(versions.c.version.in_(old)).values(checksum=None))
    return {row.checksum for row in kept} - {row.checksum for row in kept if row.version not in old}
