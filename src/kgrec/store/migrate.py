"""Brings a database's schema up to date when it is opened."""

from importlib.resources import files
from typing import TYPE_CHECKING

import sqlalchemy as sa

from kgrec.errors import Conflict
from kgrec.migrations import HEAD

from .tables import schema

if TYPE_CHECKING:
    from alembic.config import Config


def is_current(connection: sa.Connection) -> bool:
    """Return whether the database needs no migration, and has its write-ahead log if it is SQLite."""
    is_sqlite = connection.dialect.name == "sqlite"
    return _revision(connection) == HEAD and (not is_sqlite or _has_write_ahead_log(connection))


def alembic_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "schema": schema})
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


def upgrade(connection: sa.Connection) -> None:
    """Run the missing migrations, inside a transaction that no other migration runs beside."""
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
