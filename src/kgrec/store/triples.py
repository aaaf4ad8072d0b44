"""The knowledge graph's own facts."""

import hashlib
from collections.abc import Sequence

from kgrec.schema.records import Triple

from . import staging
from .bulk import bulk_insert
from .database import Database
from .tables import triples


def identity_of(head: str, relation: str, tail: str) -> bytes:
    # Ids hold no control characters, so the separator is unambiguous.
    return hashlib.sha256(f"{head}\x1f{relation}\x1f{tail}".encode()).digest()[:16]


def add(database: Database, facts: Sequence[Triple]) -> int:
    """Store the facts, and return how many were new."""
    rows = {identity_of(*row): row for row in ((f.head, f.relation, f.tail) for f in facts)}
    with database.write() as (connection, revision):
        for stored in staging.taken_identities(connection, revision, triples, list(rows)):
            del rows[stored]
        columns = ("identity", "head", "relation", "tail")
        bulk_insert(connection, triples, columns, ((identity, *row) for identity, row in rows.items()))
    return len(rows)
