from itertools import permutations

import pytest

from kgrec.errors import Conflict, NotFound
from kgrec.schema.records import Event, Item
from kgrec.store import catalogue, counts, events, tables
from kgrec.store.imports import draft, edits, event_counts

LOG = "user_id,item_id,timestamp\n"
GRAPH = "head,relation,tail\n"


def test_undo_keeps_what_another_import_also_supplied(any_shop):
    first = any_shop.load(f"{LOG}a,x,1\nb,x,2\nc,y,3\n", ("t.csv", f"{GRAPH}x,r,1\nx,r,2\n"))
    second = any_shop.load(f"{LOG}b,x,2\nd,y,4\n", ("t.csv", f"{GRAPH}x,r,2\n"))
    assert any_shop.undo(first) == "Import 1 is undone: 2 interactions removed, 1 triple removed."
    assert (any_shop.events(), any_shop.triples()) == ([("b", "x"), ("d", "y")], [("x", "r", "2")])
    any_shop.check_change_log()
    any_shop.undo(second)
    assert counts.read(any_shop.database) == (0, 0, 0, 0)
    assert any_shop.row_count(tables.events) == any_shop.row_count(tables.triples) == 0


def test_undoing_a_repeat_changes_nothing_and_an_undone_file_imports_again(shop):
    first = shop.load(f"{LOG}a,x,1\n")
    shop.undo(shop.load(f"{LOG}a,x,1\n"))
    assert shop.events() == [("a", "x")]
    shop.undo(first)
    assert shop.load(f"{LOG}a,x,1\n").outcomes["interactions"].added == 1


def test_undo_allows_for_what_the_api_does_while_it_counts(any_shop, monkeypatch):
    database, flush = any_shop.database, event_counts.EventCounts.flush
    summary = any_shop.load("event_id,user_id,item_id\n1,a,x\n2,b,x\n3,c,y\n4,d,y\n")

    def flush_then_write(self):
        flush(self)
        events.add(database, [[Event(event_id=1, user_id="a", item_id="x")]])
        events.delete(database, "b")
        events.merge(database, "c", "z")

    monkeypatch.setattr(event_counts.EventCounts, "flush", flush_then_write)
    assert "2 interactions removed" in any_shop.undo(summary)
    assert any_shop.events() == [("a", "x")]
    any_shop.check_change_log()


def test_undo_restores_what_was_overwritten_but_not_what_was_edited_since(any_shop):
    database = any_shop.database
    catalogue.put(
        database, "item", [Item(item_id="tea", title="Tea", attributes={"size": 1}, metadata={"a": 1})]
    )
    first = any_shop.load("item_id,title,size,a\ntea,Chai,2,x\njam,Jam,3,x\noat,Oats,4,x\n")
    second = any_shop.load("item_id,title\noat,Oats\n")
    catalogue.patch_items(database, [Item(item_id="tea", title="Green tea")])
    any_shop.undo(first)
    tea, oat = any_shop.item("tea"), any_shop.item("oat")
    assert (tea["title"], tea["attributes"], tea["metadata"]) == ("Green tea", {"size": 1}, {"a": 1})
    assert (oat["title"], oat["attributes"]) == ("Oats", {})
    any_shop.undo(second)
    assert catalogue.existing_ids(database, "item", ["tea", "jam", "oat"]) == {"tea"}


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_undoing_in_any_order_equals_replaying_the_other_imports(order):
    given = [
        {"title": "A", "group_id": "g"},
        {"title": "B", "available": False},
        {"title": "B", "group_id": None},
    ]
    stored, log = None, {}
    for number, fields in enumerate(given):
        stored, log[number] = edits.merged("item", stored, fields)
    for number in order:
        stored = edits.reverted(
            "item", stored, log.pop(number), [log[later] for later in log if later > number]
        )
        replayed = {name: value for kept in log for name, value in given[kept].items()}
        assert (edits.nested("item", stored) == edits.nested("item", replayed)) if log else stored is None


def test_deleting_a_user_also_erases_what_an_undo_would_restore(shop):
    shop.load("user_id,age\nana,30\n")
    second = shop.load("user_id,age\nana,31\n")
    catalogue.delete(shop.database, "user", "ana")
    assert shop.row_count(tables.import_edits) == 0
    shop.undo(second)
    assert counts.read(shop.database).users == 0


def test_an_import_that_cannot_be_undone_says_why(shop, monkeypatch):
    monkeypatch.setattr(draft, "UNDOABLE_IMPORTS", 1)
    old, new = shop.load(f"{LOG}a,x,1\n"), shop.load(f"{LOG}a,x,2\n")
    shop.undo(new)
    with pytest.raises(Conflict, match="too old"):
        shop.undo(old)
    with pytest.raises(Conflict, match="already been undone"):
        shop.undo(new)
    with pytest.raises(NotFound, match="no import 99"):
        shop.undo(new.model_copy(update={"import_id": 99}))
