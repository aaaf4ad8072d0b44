"""Which users and items each of the latest writes touched.

It spares the change log an index on revisions, which would double the cost of keeping it. It is only a
short cut: a reader who finds a revision missing scans the change log instead.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

import sqlalchemy as sa

from .tables import journal

Kind = Literal["user", "item"]
Touched = dict[Kind, list[str]]

KEPT_SECONDS = 60  # every process reads at least once a second
PRUNE_EVERY = 32  # revisions

_ADD = sa.insert(journal)
_PRUNE = sa.delete(journal).where(journal.c.written_at < sa.bindparam("before"))
_BETWEEN = (
    sa.select(journal.c.revision, journal.c.touched)
    .where(journal.c.revision > sa.bindparam("since"), journal.c.revision <= sa.bindparam("until"))
    .order_by(journal.c.revision)
)


@contextmanager
def entry(connection: sa.Connection, revision: int) -> Iterator[None]:
    """Around the statements of one revision."""
    connection.info[journal] = {"user": [], "item": []}
    yield
    now = time.time()
    if touched := connection.info.pop(journal, None):
        connection.execute(_ADD, {"revision": revision, "written_at": now, "touched": touched})
    if revision % PRUNE_EVERY == 0:
        connection.execute(_PRUNE, {"before": now - KEPT_SECONDS})


def note(connection: sa.Connection, kind: Kind, keys: Iterable[str]) -> None:
    if touched := connection.info.get(journal):
        touched[kind] += keys


def omit(connection: sa.Connection) -> None:
    """Leaves this revision out, for a write that touches too many to list."""
    connection.info.pop(journal, None)


def between(connection: sa.Connection, since: int, until: int) -> dict[int, Touched] | None:
    """Each revision after `since`, oldest first, or None unless all of them are there."""
    found = dict(connection.execute(_BETWEEN, {"since": since, "until": until}).all())
    return found if len(found) == until - since else None
