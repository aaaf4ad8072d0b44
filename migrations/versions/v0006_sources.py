"""A source is an import that a worker repeats."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "sources",
        sa.Column("name", Key, primary_key=True),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("locations", "options", "outcomes")),
        sa.Column("shown", sa.Text, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("query", "cursor_column", "digest", "error")),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("every_seconds", "due_at")),
        *(sa.Column(f"{name}_at", sa.Double) for name in ("read_whole", "started", "finished", "succeeded")),
        sa.Column("cursor", sa.JSON),
        sa.Column("import_id", sa.Integer),
    )
