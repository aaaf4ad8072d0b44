"""Erases users from the database: their data at once, and their id at the next scrub."""

import re
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from . import journal, staging
from .database import Database, chunks, keep_writers_out
from .tables import changes, deletions, event_is_visible, events, imports, merges, state, triples, users

ERASED_NAME = "(erased)"


def with_visitors(connection: sa.Connection, user_id: str) -> list[str]:
    """Return the user and everyone who was merged into them, or nobody if the id was never a user's."""
    is_known = sa.exists().where(changes.c.kind == "user", changes.c.key == user_id)
    is_merged = sa.exists().where(_merges_of(user_id))
    found = [user_id] if connection.scalar(sa.select(is_known | is_merged)) else []
    for target in found:  # which grows meanwhile
        sources = connection.scalars(sa.select(merges.c.source).where(merges.c.target == target))
        found += [source for source in sources if source not in found]
    return found


def erase_mentions(connection: sa.Connection, user_id: str, values: Collection[object]) -> list[str]:
    """Remove a user from merges, imports and triples, and return what those triples joined them to."""
    connection.execute(sa.delete(merges).where(_merges_of(user_id)))
    staging.forget_user(connection, user_id)
    # Only values that single a person out: a full name, or an address.
    personal = [value for value in values if isinstance(value, str) and {" ", "@"} & set(value)]
    _erase_file_names(connection, [user_id, *personal])
    gone = sa.delete(triples).where(staging.names_user(user_id)).returning(*triples.c["head", "tail"])
    return [end for ends in connection.execute(gone) for end in ends]


def _merges_of(user_id: str) -> sa.ColumnElement[bool]:
    return (merges.c.source == user_id) | (merges.c.target == user_id)


def _erase_file_names(connection: sa.Connection, words: list[str]) -> None:
    # The id 7 is in `7.csv` and `user_7.csv`, but not in `2017.csv`.
    names_user = re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, words))})(?![^\W_])").search
    text = sa.cast(imports.c.files, sa.Text)
    likely = sa.or_(*(text.contains(word, autoescape=True) for word in words[:100]))
    for number, files in connection.execute(sa.select(imports.c.id, imports.c.files).where(likely)).all():
        kept = [ERASED_NAME if names_user(name) else name for name in files]
        connection.execute(sa.update(imports).where(imports.c.id == number).values(files=kept))


def unscrubbed_revision(database: Database) -> int | None:
    """Return the revision of the latest erasure, unless a scrub has dealt with it."""
    scrubbed = sa.select(state.c.scrubbed_revision).scalar_subquery()
    query = sa.select(sa.func.max(deletions.c.revision))
    with database.connect() as connection:
        return connection.scalar(query.where(deletions.c.kind == "user", deletions.c.revision > scrubbed))


def forget_ids(database: Database, revision: int) -> None:
    """Drop the ids that erasures left behind. Hold the imports' turn: a running import still needs them."""
    erased = sa.select(users.c.user_id).where(users.c.deleted)
    with database.transaction() as connection:
        keep_writers_out(connection)
        idle = (changes.c.kind == "user") & (changes.c.events == 0)
        connection.execute(sa.delete(changes).where(idle, changes.c.key.in_(erased)))
        connection.execute(sa.delete(users).where(users.c.deleted))
        journal.unlist(connection, revision)


def note_scrubbed(database: Database, revision: int) -> None:
    with database.connect() as connection:
        connection.execute(sa.update(state).values(scrubbed_revision=revision))


def with_events_up_to(database: Database, last_event: int, user_ids: Sequence[str]) -> set[str]:
    """Return those of the users who still have an event that was stored no later than this one."""
    query = sa.select(events.c.user_id).distinct().where(events.c.id <= last_event, event_is_visible)
    return _among(database, query, events.c.user_id, user_ids)


def still_in_graph(database: Database, names: Sequence[str]) -> set[str]:
    """Return those of the names that are an item's id, or an end of a stored triple."""
    found = _among(database, sa.select(changes.c.key).where(changes.c.kind == "item"), changes.c.key, names)
    for end in triples.c["head", "tail"]:
        found |= _among(database, sa.select(end).distinct(), end, names)
    return found


def _among(
    database: Database, query: sa.Select[str], key: sa.ColumnElement[str], wanted: Sequence[str]
) -> set[str]:
    with database.connect() as connection:
        return {
            found for chunk in chunks(wanted) for found in connection.scalars(query.where(key.in_(chunk)))
        }
