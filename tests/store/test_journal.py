"""What a follower is told, with the journal and without."""

import pytest
import sqlalchemy as sa

from kgrec.schema.records import Event, Item
from kgrec.store import catalogue, changes, events, journal, tables


def act(database, user_id, item_id):
    events.add(database, [[Event(user_id=user_id, item_id=item_id)]])


def told(database, since):
    update = changes.update_since(database, since)
    return dict(update.users), {state.item_id: (state.events, state.available) for state in update.items}


def listed(database):
    with database.connect() as connection:
        return [entry.revision for entry in journal.between(connection, 0, 99) if entry.touched]


@pytest.mark.parametrize("missing", [0, 2, 4])
def test_a_follower_learns_the_same_whichever_entry_is_missing(database, missing):
    act(database, "ana", "tea")
    act(database, 'b"o', "jam")
    catalogue.put(database, "item", [Item(item_id="tea", available=False)])
    events.merge(database, "ana", "cy")
    assert listed(database) == [1, 2, 3, 4]
    with database.connect() as connection:
        connection.execute(sa.delete(tables.journal).where(tables.journal.c.revision == missing))
    assert told(database, 1) == ({'b"o': 2, "ana": 4, "cy": 4}, {"jam": (1, None), "tea": (1, False)})
    assert told(database, 4) == ({}, {})


def test_a_write_that_cannot_list_its_keys_or_that_fails_is_not_listed(database):
    with pytest.raises(ZeroDivisionError), database.write() as (connection, revision):
        changes.record(connection, revision, "user", {"lost": 1})
        raise ZeroDivisionError
    with database.write() as (connection, revision):
        row = sa.select(*map(sa.literal, ("user", "imported", revision, 1))).where(sa.true())
        changes.record_rows(connection, row)
        changes.record(connection, revision, "user", {"ana": 1})
    act(database, "bo", "tea")
    assert listed(database) == [2]
    assert [told(database, since)[0] for since in (0, 1)] == [{"imported": 1, "ana": 1, "bo": 2}, {"bo": 2}]


def test_old_entries_are_pruned(database, monkeypatch):
    monkeypatch.setattr(journal, "PRUNE_EVERY", 3)
    act(database, "ana", "tea")
    with database.connect() as connection:
        connection.execute(sa.update(tables.journal).values(written_at=0))
    for user_id in ("bo", "cy"):
        act(database, user_id, "tea")
    assert listed(database) == [2, 3]
