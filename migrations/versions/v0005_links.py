"""A merge may come from an import, and is then undone with it."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("merges", sa.Column("import_id", sa.Integer))
    op.add_column("merges", sa.Column("moved", sa.JSON))
    op.create_index("merges_by_import", "merges", ["import_id"])
