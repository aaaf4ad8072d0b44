"""Brings a database's schema up to date when it is opened."""

from importlib.resources import files
from typing import TYPE_CHECKING

import sqlalchemy as sa
from filelock import FileLock

from kgrec.migrations import HEAD

from ..errors import Conflict

if TYPE_CHECKING:
    from alembic.config import Config

    from .database import Database

ADVISORY_LOCK = 0x6B67726563  # "kgrec"


def migrate(database: "Database") -> None:
    with database.connect() as connection:
        if _revision(connection) == HEAD and (not database.is_sqlite or _has_write_ahead_log(connection)):
            return
    # Several processes may start at once: one migrates, and the others then find nothing to do.
    if database.is_sqlite:
        with FileLock(f"{database.url.database}.lock"):
            with database.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            with database.transaction() as connection:
                _upgrade(connection)
    else:
        with database.transaction() as connection:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(ADVISORY_LOCK)))
            _upgrade(connection)


def alembic_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("kgrec.migrations")).replace("%", "%%"))
    return config


def _has_write_ahead_log(connection: sa.Connection) -> bool:
    """A restored backup has none, and without one reads wait for writes."""
    return bool(connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal")


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return revision


def _upgrade(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.script import ScriptDirectory

    config = alembic_config(connection)
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if (found := _revision(connection)) not in {None, *known}:
        raise Conflict(
            f"The database has schema {found}, from a newer kgrec or another program; "
            f"this release knows up to {HEAD}."
        )
    command.upgrade(config, "head")
