"""The schema. `migrations/` builds it, and a test checks that the two agree."""

from typing import Any

import sqlalchemy as sa

schema = sa.MetaData()

# SQLite only numbers rows by itself in a column declared INTEGER, which is 64 bits there.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
# Byte order, as in SQLite and Python; PostgreSQL also compares it faster than a locale's.
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

# One row. Every write locks it first, so revisions are in commit order.
state = sa.Table(
    "state",
    schema,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("active_version", sa.Integer),
    sa.Column("held", sa.Boolean, nullable=False),  # rolled back by hand: automatic training must not undo it
    sa.Column("held_revision", sa.BigInteger, nullable=False, server_default="0"),  # of that rollback, or 0
    # A database that has lost writes gives their numbers out again, so each revision also has a random stamp.
    sa.Column("stamp", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("previous_stamp", sa.BigInteger, nullable=False, server_default="0"),
    # Erasures up to this revision have left nothing but digests.
    sa.Column("scrubbed_revision", sa.BigInteger, nullable=False, server_default="0"),
)

keys = sa.Table(
    "keys",
    schema,
    sa.Column("role", Key, primary_key=True),
    sa.Column("secret", sa.Text, nullable=False),
    sa.Column("previous", sa.Text),  # the key before a rotation, which works until its grace ends
    sa.Column("previous_until", sa.Double),
)

# Who did what. It names a user only by the keyed digest that a deletion has too.
audit_log = sa.Table(
    "audit_log",
    schema,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("subject", sa.Text, nullable=False),
)

# An import's rows are written in many transactions, and all appear when its state becomes "imported".
imports = sa.Table(
    "imports",
    schema,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("state", sa.Text, nullable=False),  # staging, imported, undone or abandoned
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("files", sa.JSON, nullable=False),
    sqlite_autoincrement=True,
)


def is_published(table: sa.Table) -> sa.ColumnElement[bool]:
    """Return a condition that holds for rows from the API, and for those of finished imports."""
    finished = sa.select(imports.c.id).where(imports.c.state == sa.literal_column("'imported'"))
    return table.c.import_id.is_(None) | table.c.import_id.in_(finished)


# A deleted event keeps its `identity` and nothing else, so that a retry or a re-import cannot revive it.
events = sa.Table(
    "events",
    schema,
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

# What models take an event's type to be: a line of an order is a purchase, unless it says otherwise.
event_type = sa.func.coalesce(
    events.c.type, sa.case((events.c.order_id.is_not(None), sa.literal_column("'purchase'")))
)

# Every query for events includes this.
event_is_visible = events.c.item_id.is_not(None) & is_published(events)


def _catalogue_table(name: str, key: str, *extra: sa.Column[bool] | sa.Column[str]) -> sa.Table:
    return sa.Table(
        name,
        schema,
        sa.Column(key, Key, primary_key=True),
        sa.Column("title", sa.Text),
        sa.Column("attributes", sa.JSON, nullable=False),
        sa.Column("metadata", sa.JSON, nullable=False),
        *extra,
        sa.Column("deleted", sa.Boolean, nullable=False),  # emptied; a user's row goes at the next scrub
    )


users = _catalogue_table("users", "user_id")
items = _catalogue_table(
    "items", "item_id", sa.Column("available", sa.Boolean, nullable=False), sa.Column("group_id", sa.Text)
)

# The users and items that were ever deleted. `deletions.py` explains the digests.
deletions = sa.Table(
    "deletions",
    schema,
    sa.Column("kind", Key, primary_key=True),
    sa.Column("digest", sa.LargeBinary, primary_key=True),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("deleted_at", sa.Double, nullable=False),
    sa.Column("knows_record", sa.Boolean, nullable=False),
    sa.Column("traces", sa.LargeBinary, nullable=False),
)

# Whose events went to whom, so that erasing an account also erases its visitors.
merges = sa.Table(
    "merges",
    schema,
    sa.Column("target", Key, primary_key=True),
    sa.Column("source", Key, primary_key=True),
    sa.Column("import_id", sa.Integer),  # the import that found the link, if one did
    sa.Column("moved", sa.JSON(none_as_null=True)),  # the ids of the stored events that this import moved
    sa.Index("merges_by_source", "source"),
    sa.Index("merges_by_import", "import_id"),
)

triples = sa.Table(
    "triples",
    schema,
    sa.Column("id", Serial, primary_key=True),
    # Three ids of 256 characters can outgrow a PostgreSQL index entry, so a digest of them is the key.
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

# Every query for triples includes this.
triple_is_visible = is_published(triples)

# The change log: one row for each user and item, moved to the revision that last touched it.
changes = sa.Table(
    "changes",
    schema,
    sa.Column("kind", Key, primary_key=True),  # "user" or "item"
    sa.Column("key", Key, primary_key=True),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("events", sa.BigInteger, nullable=False),  # how many it has now
    # With room on its page and no index to follow, a row is updated in place.
    sqlite_with_rowid=False,
    postgresql_with={"fillfactor": 50},
)

journal = sa.Table(
    "journal",
    schema,
    sa.Column("revision", Serial, primary_key=True, autoincrement=False),
    sa.Column("previous_stamp", sa.BigInteger, nullable=False),
    sa.Column("written_at", sa.Double, nullable=False),
    sa.Column("touched", sa.JSON(none_as_null=True)),  # a `journal.Touched`, or null if not listed
)

# The runs of events or triples that an import supplied, whether or not they were stored already.
import_claims = sa.Table(
    "import_claims",
    schema,
    sa.Column("import_id", sa.Integer, nullable=False),
    sa.Column("target", sa.Text, nullable=False),  # "events" or "triples"
    sa.Column("first_id", sa.BigInteger, nullable=False),
    sa.Column("last_id", sa.BigInteger, nullable=False),
    sa.Index("claims_by_import", "import_id"),
)

# What an import did to each item and user, so that it can be undone.
import_edits = sa.Table(
    "import_edits",
    schema,
    sa.Column("kind", Key, primary_key=True),
    sa.Column("key", Key, primary_key=True),
    sa.Column("import_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("edit", sa.JSON, nullable=False),
    sa.Index("edits_by_import", "import_id", "kind", "key"),
)

# Items and users as the running import will leave them.
staged_records = sa.Table(
    "staged_records",
    schema,
    sa.Column("kind", Key, primary_key=True),
    sa.Column("key", Key, primary_key=True),
    sa.Column("title", sa.Text),
    sa.Column("attributes", sa.JSON, nullable=False),
    sa.Column("metadata", sa.JSON, nullable=False),
    sa.Column("available", sa.Boolean),
    sa.Column("group_id", sa.Text),
)

# What the running import or undo will add to `changes.events`. Rows with one key add up.
staged_counts = sa.Table(
    "staged_counts",
    schema,
    sa.Column("import_id", sa.Integer, nullable=False),
    sa.Column("kind", Key, nullable=False),
    sa.Column("key", Key, nullable=False),
    sa.Column("events", sa.BigInteger, nullable=False),
)


def existing(kind: str, *columns: sa.ColumnElement[Any]) -> sa.Select[*tuple[Any, ...]]:
    """Select from the users or items that exist, out of `changes` and their own table.

    One that only events name exists too. New events bring back a deleted user, but not an item.
    """
    table = users if kind == "user" else items
    by_events = changes.c.events > 0
    if kind == "item":
        by_events &= table.c.deleted.is_(None)
    known = changes.outerjoin(table, table.c[f"{kind}_id"] == changes.c.key)
    return sa.select(*columns).select_from(known).where(changes.c.kind == kind, ~table.c.deleted | by_events)


versions = sa.Table(
    "model_versions",
    schema,
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("checksum", sa.Text),  # names the bundle; null once that is pruned
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("retired_at", sa.Double),  # when it last stopped being the active one
    sa.Column("data_revision", sa.BigInteger, nullable=False),
    sa.Column("last_event", sa.BigInteger, nullable=False),  # the highest events.id it trained on
    sa.Column("events", sa.BigInteger, nullable=False),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("metrics", sa.JSON, nullable=False),
    sa.Column("timings", sa.JSON, nullable=False),
    sa.Column("notes", sa.JSON, nullable=False),
)

# The imports that a worker repeats. `sources.Source` explains the columns.
sources = sa.Table(
    "sources",
    schema,
    sa.Column("name", Key, primary_key=True),
    sa.Column("locations", sa.JSON, nullable=False),
    sa.Column("shown", sa.Text, nullable=False),
    sa.Column("query", sa.Text),
    sa.Column("cursor_column", sa.Text),
    sa.Column("options", sa.JSON, nullable=False),
    sa.Column("every_seconds", sa.Double, nullable=False),
    sa.Column("due_at", sa.Double, nullable=False),
    sa.Column("cursor", sa.JSON(none_as_null=True)),
    sa.Column("digest", sa.Text),
    sa.Column("read_whole_at", sa.Double),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Column("succeeded_at", sa.Double),
    sa.Column("error", sa.Text),
    sa.Column("import_id", sa.Integer),
    sa.Column("outcomes", sa.JSON, nullable=False),
)

jobs = sa.Table(
    "jobs",
    schema,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("trigger", sa.Text, nullable=False),
    sa.Column("request", sa.JSON, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),  # also fences a worker that lost its lease
    sa.Column("lease_until", sa.Double),
    sa.Column("events", sa.BigInteger, nullable=False),  # how many were stored when it was queued
    sa.Column("data_revision", sa.BigInteger, nullable=False),
    sa.Column("progress", sa.JSON, nullable=False),
    sa.Column("result", sa.JSON, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Index("jobs_by_state", "state"),
)
