"""Which users and items each of the latest writes touched.

It spares the change log an index on revisions, which would double the cost of keeping it. A reader who
finds a revision missing or unlisted scans the change log instead. Each entry also has the stamp of the
revision before it, which shows a reader whether the database still has the last write that it read.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

import sqlalchemy as sa

from .tables import journal

Kind = Literal["user", "item"]
Touched = dict[Kind | Literal["erased"], list[str]]  # ids, and the digests of erased users

KEPT_SECONDS = 60  # every process reads at least once a second
PRUNE_EVERY = 32  # revisions

_ADD = sa.insert(journal)
_PRUNE = sa.delete(journal).where(journal.c.written_at < sa.bindparam("before"))
_BETWEEN = (
    sa.select(*journal.c["revision", "previous_stamp", "touched"])
    .where(journal.c.revision > sa.bindparam("since"), journal.c.revision <= sa.bindparam("until"))
    .order_by(journal.c.revision)
)


class Entry(NamedTuple):
    revision: int
    previous_stamp: int
    touched: Touched | None


@contextmanager
def entry(connection: sa.Connection, revision: int, previous_stamp: int) -> Iterator[None]:
    """Collect what the statements of one revision touch, and add its entry after them."""
    connection.info[journal] = {"user": [], "item": []}
    yield
    now = time.time()
    added = Entry(revision, previous_stamp, connection.info.pop(journal, None))
    connection.execute(_ADD, added._asdict() | {"written_at": now})
    if revision % PRUNE_EVERY == 0:
        connection.execute(_PRUNE, {"before": now - KEPT_SECONDS})


def note(connection: sa.Connection, kind: Kind | Literal["erased"], keys: Iterable[str]) -> None:
    if touched := connection.info.get(journal):
        touched.setdefault(kind, []).extend(keys)


def omit(connection: sa.Connection) -> None:
    """Leave this revision unlisted, for a write that touches too many keys."""
    connection.info.pop(journal, None)


def unlist(connection: sa.Connection, until: int) -> None:
    """Drop the ids from the entries up to a revision."""
    connection.execute(sa.update(journal).where(journal.c.revision <= until).values(touched=None))


def between(connection: sa.Connection, since: int, until: int) -> list[Entry]:
    """Return the entries that are left of the revisions after `since`, oldest first."""
    return list(map(Entry._make, connection.execute(_BETWEEN, {"since": since, "until": until})))
