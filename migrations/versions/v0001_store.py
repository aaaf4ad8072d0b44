"""Events, the catalogue, triples, the change log, imports, model versions and jobs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    state = op.create_table(
        "state",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("active_version", sa.Integer),
        sa.Column("held", sa.Boolean, nullable=False),
    )
    op.bulk_insert(state, [{"id": 1, "revision": 0, "held": False}])
    op.create_table(
        "keys", sa.Column("role", Key, primary_key=True), sa.Column("secret", sa.Text, nullable=False)
    )
    _create_data_tables()
    _create_import_tables()
    _create_training_tables()


def _create_data_tables() -> None:
    op.create_table(
        "events",
        sa.Column("id", Serial, primary_key=True),
        sa.Column("identity", sa.LargeBinary),
        sa.Column("user_id", Key),
        sa.Column("item_id", Key),
        sa.Column("type", sa.Text),
        sa.Column("rating", sa.Double),
        sa.Column("value", sa.Double),
        sa.Column("timestamp", sa.Double),
        sa.Column("order_id", sa.Text),
        sa.Column("event_id", sa.Text),
        sa.Column("import_id", sa.Integer),
        sa.Index("events_by_identity", "identity", unique=True),
        sa.Index("events_by_user", "user_id"),
        sqlite_autoincrement=True,
    )
    stock: list[sa.Column[Any]] = [
        sa.Column("available", sa.Boolean, nullable=False),
        sa.Column("group_id", sa.Text),
    ]
    for kind, extra in (("user", []), ("item", stock)):
        op.create_table(
            f"{kind}s",
            sa.Column(f"{kind}_id", Key, primary_key=True),
            sa.Column("title", sa.Text),
            sa.Column("attributes", sa.JSON, nullable=False),
            sa.Column("metadata", sa.JSON, nullable=False),
            *extra,
            sa.Column("deleted", sa.Boolean, nullable=False),
        )
    op.create_table(
        "triples",
        sa.Column("id", Serial, primary_key=True),
        sa.Column("identity", sa.LargeBinary, nullable=False),
        sa.Column("head", Key, nullable=False),
        sa.Column("relation", sa.Text, nullable=False),
        sa.Column("tail", Key, nullable=False),
        sa.Column("import_id", sa.Integer),
        sa.Index("triples_by_identity", "identity", unique=True),
        sa.Index("triples_by_head", "head"),
        sa.Index("triples_by_tail", "tail"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "changes",
        sa.Column("kind", Key, primary_key=True),
        sa.Column("key", Key, primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("events", sa.BigInteger, nullable=False),
        sa.Index("changes_by_revision", "kind", "revision"),
    )


def _create_import_tables() -> None:
    op.create_table(
        "imports",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("files", sa.JSON, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "import_claims",
        sa.Column("import_id", sa.Integer, nullable=False),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("first_id", sa.BigInteger, nullable=False),
        sa.Column("last_id", sa.BigInteger, nullable=False),
        sa.Index("claims_by_import", "import_id"),
    )
    op.create_table(
        "import_edits",
        sa.Column("kind", Key, primary_key=True),
        sa.Column("key", Key, primary_key=True),
        sa.Column("import_id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("edit", sa.JSON, nullable=False),
        sa.Index("edits_by_import", "import_id", "kind", "key"),
    )
    op.create_table(
        "staged_records",
        sa.Column("kind", Key, primary_key=True),
        sa.Column("key", Key, primary_key=True),
        sa.Column("title", sa.Text),
        sa.Column("attributes", sa.JSON, nullable=False),
        sa.Column("metadata", sa.JSON, nullable=False),
        sa.Column("available", sa.Boolean),
        sa.Column("group_id", sa.Text),
    )
    op.create_table(
        "staged_counts",
        sa.Column("import_id", sa.Integer, nullable=False),
        sa.Column("kind", Key, nullable=False),
        sa.Column("key", Key, nullable=False),
        sa.Column("events", sa.BigInteger, nullable=False),
    )


def _create_training_tables() -> None:
    op.create_table(
        "model_versions",
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("checksum", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("retired_at", sa.Double),
        sa.Column("data_revision", sa.BigInteger, nullable=False),
        sa.Column("last_event", sa.BigInteger, nullable=False),
        sa.Column("events", sa.BigInteger, nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("metrics", sa.JSON, nullable=False),
        sa.Column("timings", sa.JSON, nullable=False),
        sa.Column("notes", sa.JSON, nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("trigger", sa.Text, nullable=False),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("lease_until", sa.Double),
        sa.Column("events", sa.BigInteger, nullable=False),
        sa.Column("data_revision", sa.BigInteger, nullable=False),
        sa.Column("progress", sa.JSON, nullable=False),
        sa.Column("result", sa.JSON, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("started_at", sa.Double),
        sa.Column("finished_at", sa.Double),
        sa.Index("jobs_by_state", "state"),
    )
