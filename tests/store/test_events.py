import sqlite3
import time

import numpy as np
import pytest
import sqlalchemy as sa

from kgrec.errors import NotFound
from kgrec.schema.records import Event, Item, Triple, User
from kgrec.store import bulk, catalogue, changes, counts, events, exports, snapshots, tables, triples
from kgrec.store.histories import load_users


def add(database, *rows):
    return events.add(database, [[Event(user_id=u, item_id=i, **more) for u, i, more in rows]])[0]


def test_a_repeat_purchase_is_a_second_event_but_a_repeated_event_id_is_not(database):
    assert add(database, ("ana", "tea", {}), ("ana", "tea", {})) == 2
    once = ("ana", "jam", {"event_id": "e1"})
    assert add(database, once, once) == 1
    assert add(database, once) == 0
    assert counts.read(database) == (3, 1, 2, 0)


def test_batches_in_one_transaction_are_counted_apart(database):
    first, second = (Event(user_id="ana", item_id="tea", event_id=n) for n in (1, 2))
    assert events.add(database, [[first], [first, second], []]) == [1, 1, 0]


def test_a_missing_time_means_now(database):
    before = time.time()
    add(database, ("ana", "tea", {}))
    assert before <= events.newest_first(database, "ana", 10, 0)[0]["timestamp"] <= time.time()


def test_the_latest_rating_counts_whatever_order_it_arrived_in(database):
    add(
        database,
        ("ana", "tea", {"rating": 2, "timestamp": 200}),
        ("ana", "tea", {"rating": 5, "timestamp": 100}),
        ("ana", "tea", {"timestamp": 300}),
        ("ana", "jam", {"rating": 1, "timestamp": 50}),
        ("ana", "jam", {"rating": 4, "timestamp": 50}),  # at one time, the worse verdict counts
        ("ana", "ham", {"rating": 1}),
        ("ana", "ham", {"rating": 3}),
    )
    snapshot = snapshots.read(database)
    for latest in (snapshot.log.latest_ratings().events, snapshot.log.of(0).latest_ratings()):
        assert [snapshot.item_ids[row] for row in latest.items] == ["jam", "tea", "ham"]
        assert latest.ratings.tolist() == [1, 2, 3]


def test_a_snapshot_holds_sorted_ids_and_histories_in_time_order(database, monkeypatch):
    monkeypatch.setattr(bulk, "PAGE", 2)
    add(
        database, ("7", "b", {"timestamp": 9, "type": "view"}), ("007", "b", {}), ("7", "a", {"timestamp": 1})
    )
    catalogue.put(database, "user", [User(user_id="new", attributes={"age": 3}), User(user_id="blank")])
    catalogue.put(database, "item", [Item(item_id="unsold", attributes={"colour": "red"})])
    triples.add(database, [Triple(head="a", relation="by", tail="x")])
    snapshot = snapshots.read(database)
    assert (snapshot.user_ids, snapshot.item_ids) == (["007", "7", "new"], ["a", "b"])
    assert snapshot.log.offsets.tolist() == [0, 1, 3, 3]
    assert snapshot.log.of(1).items.tolist() == [0, 1]
    assert [snapshot.type_names[code] for code in snapshot.log.of(1).types] == [None, "view"]
    assert np.isnan(snapshot.log.events.ratings).all()
    assert snapshot.item_attributes == {"unsold": {"colour": "red"}}
    assert (snapshot.triples, snapshot.revision) == ([("a", "by", "x")], 4)


def test_an_export_reads_each_row_once_across_pages(database, monkeypatch):
    monkeypatch.setattr(bulk, "PAGE", 2)
    catalogue.put(database, "item", [Item(item_id=key) for key in "ebdac"])
    assert list(exports.rows(database, tables.items, ["item_id"])) == [(key,) for key in "abcde"]


def test_an_empty_store_gives_an_empty_snapshot(database):
    assert len(snapshots.read(database).log.events) == 0


def test_a_deleted_event_stays_deleted_when_it_is_sent_again(database):
    kept, dropped = ("ana", "tea", {}), ("ana", "jam", {"event_id": "e1"})
    add(database, kept, dropped)
    assert events.delete(database, "ana", item_id="jam") == 1
    assert add(database, dropped) == 0
    assert [row["item_id"] for row in events.newest_first(database, "ana", 10, 0)] == ["tea"]
    assert counts.read(database) == (1, 1, 1, 0)


def test_deleting_a_user_removes_their_events_and_attributes(database):
    add(database, ("ana", "tea", {"event_id": "e1"}), ("bo", "tea", {}))
    catalogue.put(database, "user", [User(user_id="ana", attributes={"age": 3})])
    catalogue.delete(database, "user", "ana")
    ana = load_users(database, ["ana"])["ana"]
    assert (len(ana.events), ana.attributes) == (0, {})
    assert snapshots.read(database).user_ids == ["bo"]
    with pytest.raises(NotFound):
        catalogue.get(database, "user", "ana")


def test_the_change_log_names_what_changed_after_a_revision(database):
    add(database, ("ana", "tea", {}), ("bo", "jam", {}))
    add(database, ("bo", "jam", {}))
    assert changes.changed_users(database, 1) == [("bo", 2)]
    assert [state[:2] for state in changes.changed_items(database, 1)] == [("jam", 2)]


def test_the_change_log_keeps_ids_that_json_has_to_escape(database):
    awkward = ['a"b', "a\\b", "\\u0041", "😀", "$.a", "007", "7"]
    add(database, *((key, key, {}) for key in awkward * 2))
    assert sorted(changes.changed_users(database, 0)) == [(key, 1) for key in sorted(awkward)]
    assert {state[:2] for state in changes.changed_items(database, 0)} == {(key, 2) for key in awkward}


def test_histories_load_in_time_order_and_the_longest_can_be_left_out(database):
    long = [
        ("busy", f"i{n % 7}", {"timestamp": 5000 - n, "type": "view" if n % 2 else None}) for n in range(4500)
    ]
    add(database, *long, ("ana", "tea", {"rating": 4}))
    catalogue.put(database, "user", [User(user_id="ana", attributes={"age": 3})])
    busy, ana, nobody = load_users(database, ["busy", "ana", "nobody"]).values()
    assert [
        ("busy", busy.item_ids[item], {"timestamp": at, "type": busy.type_names[kind]})
        for item, at, kind in zip(busy.events.items, busy.events.timestamps, busy.events.types, strict=True)
    ] == long[::-1]
    assert (ana.events.ratings.tolist(), ana.attributes, nobody.attributes) == ([4], {"age": 3}, {})
    assert list(load_users(database, ["busy", "ana", "nobody"], most_events=4500)) == ["ana", "nobody"]


def test_the_longest_ids_fit_every_index(database):
    head, relation, tail = (
        "".join(map(chr, range(start, start + 256))) for start in (0x20000, 0x21000, 0x22000)
    )
    fact = Triple(head=head, relation=relation, tail=tail)
    assert triples.add(database, [fact, fact]) == 1
    assert triples.add(database, [fact]) == 0
    assert add(database, (head, tail, {"event_id": relation})) == 1


def test_long_lists_stay_within_the_limit_on_bound_parameters(database):
    @sa.event.listens_for(database.engine, "checkout")
    def upstream_limit(connection, *_):
        if isinstance(connection, sqlite3.Connection):
            connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 32766)

    assert add(database, *(("ana", "tea", {"event_id": n}) for n in range(33_000))) == 33_000
    assert len(load_users(database, [str(n) for n in range(66_000)])) == 66_000
