import pytest

from kgrec.schema.records import Event, Item, Triple
from kgrec.store import catalogue, changes, events, triples
from kgrec.store.imports.draft import Draft

DATED = "user_id,item_id,timestamp\n"


def test_overlapping_exports_do_not_double(any_shop):
    any_shop.load(f"{DATED}ana,tea,1\nana,tea,1\nana,jam,2\n")
    summary = any_shop.load(
        "date,type,SKU,user\n1970-01-01 00:00:01,,tea,ana\n" + "1970-01-01 00:00:02,,jam,ana\n" * 2
    )
    assert any_shop.events("item_id") == [("tea",), ("tea",), ("jam",), ("jam",)]
    assert str(summary.outcomes["interactions"]) == "1 added, 2 unchanged"
    any_shop.check_change_log()


def outcome(summary):
    return str(summary.outcomes["interactions"])


def test_an_undated_file_may_gain_lose_and_reorder_rows(shop):
    shop.load("user_id,item_id\nana,tea\nana,tea\nbo,jam\n")
    shop.load("item_id;user_id\r\n\r\njam;bo\r\ntea;ana\r\n")
    assert (len(shop.events()), changes.head(shop.database).revision) == (3, 1)
    assert outcome(shop.load("user_id,item_id\ncy,oat\nbo,jam\n" + "ana,tea\n" * 3)) == "2 added, 3 unchanged"
    assert shop.events()[3:] == [("cy", "oat"), ("ana", "tea")]


COLUMNS = {
    "user_id": "ana ana ana bo cy",
    "item_id": "tea tea jam tea oat",
    "timestamp": "1 1 2 3 4",
    "type": "view view cart purchase view",
    "rating": "1 1 3 4 5",
    "price": "5 5 6 7 8",
    "quantity": "2 2 1 1 1",
    "order_id": "a a a b c",
    "event_id": "e1 e2 e3 e4 e5",
}


def export_of(names, rows=4):
    columns = [[name, *COLUMNS[name].split()[:rows]] for name in f"user_id item_id {names}".split()]
    return "".join(",".join(row) + "\n" for row in zip(*columns, strict=True))


GAINS = [("timestamp", name) for name in ("price", "type", "order_id", "event_id", "rating type")]
GAINS += [("", "rating"), ("", "timestamp"), ("order_id", "timestamp"), ("event_id", "rating")]


@pytest.mark.parametrize(("had", "gained"), GAINS)
def test_a_file_that_gains_a_column_fills_it_in(new_shop, had, gained):
    shop, fresh = new_shop(), new_shop()
    old, new, fields = export_of(had), export_of(f"{had} {gained}", rows=5), " ".join(events.FIELDS[:-1])
    shop.load(old)
    rehearsal, summary = shop.load(new, dry_run=True), shop.load(new)
    fresh.load(new)
    assert shop.events(fields) == fresh.events(fields)
    assert (
        outcome(rehearsal)
        == outcome(summary)
        == f"1 added, 4 {'unchanged' if gained == 'event_id' else 'updated'}"
    )
    revision = changes.head(shop.database).revision
    assert [outcome(shop.load(file)) for file in (new, old)] == [
        "0 added, 5 unchanged",
        "0 added, 4 unchanged",
    ]
    assert changes.head(shop.database).revision == revision
    shop.check_change_log()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("timestamp price", "timestamp"),
        ("timestamp event_id", "timestamp"),
        ("rating", ""),
        ("timestamp price", "timestamp price quantity"),
    ],
)
def test_a_file_that_loses_a_column_or_takes_its_value_from_another_does_not_double(shop, first, second):
    shop.load(export_of(first))
    assert outcome(shop.load(export_of(second, rows=5))) == "1 added, 4 unchanged"


def test_both_copies_in_one_import_are_stored_once_with_every_column(shop):
    shop.load(("old.csv", export_of("timestamp")), ("new.csv", export_of("timestamp price")))
    assert shop.events("value") == [(5,), (5,), (6,), (7,)]


def test_a_gained_column_is_undone_with_the_last_import_that_supplied_it(any_shop):
    any_shop.load(export_of("timestamp"))
    first, second = (any_shop.load(export_of("timestamp price")) for _ in range(2))
    any_shop.undo(first)
    assert any_shop.events("value") == [(5,), (5,), (6,), (7,)]
    assert "4 interactions restored" in any_shop.undo(second)
    assert any_shop.events("value") == [(None,)] * 4
    any_shop.check_change_log()


def test_an_import_that_fails_at_the_end_fills_nothing(shop, monkeypatch):
    shop.load(export_of("timestamp"))
    monkeypatch.setattr(Draft, "publish", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        shop.load(export_of("timestamp price"))
    assert shop.events("value") == [(None,)] * 4


@pytest.mark.parametrize("had", ["timestamp", ""])
def test_deletions_and_merges_survive_a_gained_column(shop, had):
    shop.load(export_of(had))
    events.delete(shop.database, "ana", item_id="jam")
    events.merge(shop.database, "bo", "dee")
    for _ in range(2):
        shop.load(export_of(f"{had} price", rows=5))
        assert shop.events("user_id value") == [("ana", 5), ("ana", 5), ("dee", 7), ("cy", 8)]


def test_a_copy_of_one_file_is_not_paired_with_another_of_the_same_import(shop):
    shop.load(("log.csv", export_of("timestamp")), ("undated.csv", "user_id,item_id\ncy,oat\ndee,oat\n"))
    assert outcome(shop.load(export_of("timestamp price", rows=5))) == "1 added, 4 updated"


def test_another_log_that_shares_some_pairs_is_not_a_copy(shop):
    shop.load("user_id,item_id\nana,tea\nbo,jam\n")
    assert outcome(shop.load(f"{DATED}ana,tea,5\n")) == "1 added"
    views = "".join(f"{user},{item},view\n" for user in ("ana", "bo") for item in ("tea", "jam", "oat"))
    assert outcome(shop.load(f"user_id,item_id,type\n{views}")) == "6 added"


def test_files_and_the_api_agree_on_identities(any_shop):
    database = any_shop.database
    events.add(database, [[Event(user_id="ana", item_id="tea", event_id="é1")]])
    triples.add(database, [Triple(head="é", relation="r", tail="1")])
    any_shop.load(
        ("e.csv", "event_id,user_id,item_id\né1,x,x\né2,bo,jam\né2,x,x\n"),
        ("t.csv", "head,relation,tail\né,r,1\né,r,2\né,r,2\n"),
    )
    assert events.add(database, [[Event(user_id="x", item_id="x", event_id="é2")]]) == [0]
    assert any_shop.events() == [("ana", "tea"), ("bo", "jam")]
    assert any_shop.triples() == [("é", "r", "1"), ("é", "r", "2")]
    any_shop.check_change_log()


def test_deletions_and_merges_survive_a_second_import(shop):
    log = f"{DATED}ana,tea,1\nana,jam,2\nguest,tea,3\ngone,tea,4\n"
    shop.load(log)
    events.delete(shop.database, "ana", item_id="jam")
    events.merge(shop.database, "guest", "ana")
    catalogue.delete(shop.database, "user", "gone")
    catalogue.put(shop.database, "item", [Item(item_id="old", attributes={"a": 1})])
    catalogue.delete(shop.database, "item", "old")
    summary = shop.load(log + "gone,jam,5\n", ("u.csv", "user_id,age\ngone,3\n"), ("i.csv", "sku,a\nold,1\n"))
    assert shop.events("user_id timestamp") == [("ana", 1), ("ana", 3)]
    assert [(outcome.added, outcome.skipped) for outcome in summary.outcomes.values()] == [
        (0, 2),
        (0, 1),
        (0, 1),
    ]
    shop.check_change_log()


def test_a_long_file_keeps_its_order(shop):
    rows = [(f"u{n * 7919 % 1000}", f"i{n}") for n in range(130_001)]
    shop.load("user_id,item_id,order_id\n" + "".join(f"{user},{item},{user}\n" for user, item in rows))
    assert shop.events() == rows
