"""Deleted users are remembered by keyed digests, and each revision gets a stamp that shows a failover."""

import hashlib
import secrets
import time

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    for name in ("stamp", "previous_stamp", "scrubbed_revision"):
        op.add_column("state", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    op.drop_table("journal")  # it is only a short cut through the change log
    op.create_table(
        "journal",
        sa.Column("revision", Serial, primary_key=True, autoincrement=False),
        sa.Column("previous_stamp", sa.BigInteger, nullable=False),
        sa.Column("written_at", sa.Double, nullable=False),
        sa.Column("touched", sa.JSON(none_as_null=True)),
    )
    op.create_table(
        "merges", sa.Column("target", Key, primary_key=True), sa.Column("source", Key, primary_key=True)
    )
    op.create_index("merges_by_source", "merges", ["source"])
    deletions = op.create_table(
        "deletions",
        sa.Column("kind", Key, primary_key=True),
        sa.Column("digest", sa.LargeBinary, primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("deleted_at", sa.Double, nullable=False),
        sa.Column("knows_record", sa.Boolean, nullable=False),
        sa.Column("traces", sa.LargeBinary, nullable=False),
    )
    secret = secrets.token_urlsafe(24)
    op.execute(
        sa.text("INSERT INTO keys (role, secret) VALUES ('digest', :secret)").bindparams(secret=secret)
    )
    op.bulk_insert(deletions, _earlier_deletions(op.get_bind(), secret.encode()))


def _earlier_deletions(connection: sa.Connection, secret: bytes) -> list[dict[str, object]]:
    """Their records were emptied, so only triples leave traces. The next scrub takes the users' ids out."""

    def digest(text: str) -> bytes:
        return hashlib.blake2s(text.encode(), key=secret, digest_size=16).digest()

    erase_triples = sa.text(
        "DELETE FROM triples WHERE (head = :key OR tail = :key) "
        "AND NOT EXISTS (SELECT 1 FROM changes WHERE kind = 'item' AND key = :key) RETURNING head, tail"
    )
    rows: list[dict[str, object]] = []
    for kind in ("user", "item"):
        deleted = sa.text(
            f"SELECT key, revision, events FROM changes JOIN {kind}s ON {kind}_id = key "
            f"WHERE kind = '{kind}' AND deleted"
        )
        for key, changed_at, events in connection.execute(deleted).all():
            gone = (
                connection.execute(erase_triples, {"key": key}).all() if kind == "user" and not events else []
            )
            traces = {digest(f"\x1f{end.casefold()}") for ends in gone for end in ends}
            rows.append(
                {
                    "kind": kind,
                    "digest": digest(key),
                    "revision": changed_at,
                    "deleted_at": time.time(),
                    "knows_record": False,
                    "traces": b"".join(sorted(traces)),
                }
            )
    return rows
