"""Each revision gets a stamp, by which a process notices a database that has lost writes."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    for name in ("stamp", "previous_stamp"):
        op.add_column("state", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    op.drop_table("journal")  # it is only a short cut through the change log
    op.create_table(
        "journal",
        sa.Column("revision", Serial, primary_key=True, autoincrement=False),
        sa.Column("previous_stamp", sa.BigInteger, nullable=False),
        sa.Column("written_at", sa.Double, nullable=False),
        sa.Column("touched", sa.JSON(none_as_null=True)),
    )
