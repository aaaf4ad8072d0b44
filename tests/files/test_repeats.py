from kgrec.schema.records import Event, Item, Triple
from kgrec.store import catalogue, changes, events, triples

DATED = "user_id,item_id,timestamp\n"


def test_overlapping_exports_do_not_double(any_shop):
    any_shop.load(f"{DATED}ana,tea,1\nana,tea,1\nana,jam,2\n")
    summary = any_shop.load(
        "date,type,SKU,user\n1970-01-01 00:00:01,,tea,ana\n" + "1970-01-01 00:00:02,,jam,ana\n" * 2
    )
    assert any_shop.events("item_id") == [("tea",), ("tea",), ("jam",), ("jam",)]
    assert str(summary.outcomes["interactions"]) == "1 added, 2 unchanged"
    any_shop.check_change_log()


def test_undated_rows_repeat_only_when_the_whole_file_does(shop):
    shop.load("user_id,item_id\nana,tea\nana,tea\n")
    shop.load("item_id;user_id\r\n\r\ntea;ana\r\ntea;ana\r\n")
    assert (len(shop.events()), changes.head(shop.database).revision) == (2, 1)
    shop.load("user_id,item_id\nana,tea\n")
    assert len(shop.events()) == 3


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
    catalogue.put(shop.database, "item", [Item(item_id="old")])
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
