"""A rollback has a revision, a replaced key has a grace, and who did what is recorded."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("state", sa.Column("held_revision", sa.BigInteger, nullable=False, server_default="0"))
    op.execute("UPDATE state SET held_revision = revision WHERE held")
    op.add_column("keys", sa.Column("previous", sa.Text))
    op.add_column("keys", sa.Column("previous_until", sa.Double))
    op.create_table(
        "audit_log",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
    )
