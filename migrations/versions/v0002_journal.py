"""A journal of the latest writes takes the place of the change log's index on revisions."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "journal",
        sa.Column("revision", Serial, primary_key=True, autoincrement=False),
        sa.Column("written_at", sa.Double, nullable=False),
        sa.Column("touched", sa.JSON, nullable=False),
    )
    op.drop_index("changes_by_revision", "changes")
    if op.get_bind().dialect.name == "sqlite":
        with op.batch_alter_table("changes", recreate="always", table_kwargs={"sqlite_with_rowid": False}):
            pass
    else:
        op.execute("ALTER TABLE changes SET (fillfactor = 50)")
