from urllib.parse import quote

import pytest


def test_an_item_is_put_read_patched_and_deleted(empty_api):
    api = empty_api
    fields = {
        "title": "Tea",
        "attributes": {"kind": ["green"], "year": 2020},
        "metadata": {"price": 3, "a": {"b": None}},
    }
    api.call("PUT", "/items/tea", fields)
    stored = api.get("/items/tea")
    assert stored == fields | {"item_id": "tea", "available": True, "group_id": None, "events": 0}
    api.call("PUT", "/items/tea", stored)
    api.call(
        "PATCH",
        "/items",
        [{"item_id": "tea", "available": False, "attributes": {"year": None, "leaf": "loose"}}],
    )
    assert api.get("/items/tea") == stored | {
        "available": False,
        "attributes": {"kind": ["green"], "leaf": "loose"},
    }
    api.call("DELETE", "/items/tea", status=204)
    api.act("ana", "tea")
    api.get("/items/tea", status=404)
    assert api.top("bo") == []
    api.call("PUT", "/items/tea", {})
    assert api.top("bo") == ["tea"]


def test_a_patch_that_names_an_unknown_item_changes_nothing(empty_api):
    empty_api.post("/items", [{"item_id": "tea"}])
    patches = [{"item_id": "tea", "available": False}, {"item_id": "typo", "available": False}]
    assert "'typo'" in empty_api.call("PATCH", "/items", patches, status=404)["detail"]
    assert empty_api.get("/items/tea")["available"]


def test_events_are_counted_listed_and_deduplicated(empty_api):
    api, event = (
        empty_api,
        {"user_id": 7, "item_id": 1, "type": "purchase", "value": 2, "order_id": "o", "event_id": "e"},
    )
    assert api.post("/interactions", event | {"timestamp": "2024-01-01T01:00+01:00"}) == {
        "stored": 1,
        "duplicates": 0,
    }
    later = {"user_id": "7", "item_id": "1", "timestamp": 1_800_000_000_000}
    assert api.post("/interactions", [event, later, later | {"user_id": "007"}]) == {
        "stored": 2,
        "duplicates": 1,
    }
    newest, oldest = api.get("/users/7/interactions")["interactions"]
    assert newest["timestamp"] == 1_800_000_000
    assert oldest == event | {"user_id": "7", "item_id": "1", "rating": None, "timestamp": 1_704_067_200}
    fact = {"head": 1, "relation": "by", "tail": "x"}
    assert api.post("/triples", [fact, fact]) == {"stored": 1, "duplicates": 1}


@pytest.mark.parametrize("odd", ["bob/interactions", "50% a+b?#&", "%2F", "ü 😀", "'; DROP TABLE events;--"])
def test_ids_stay_text(empty_api, odd):
    api, path = empty_api, quote(odd, safe="")
    api.act("bob", odd)
    api.act(odd, "tea")
    assert api.get(f"/items/{path}")["item_id"] == api.reply(odd)["user_id"] == odd
    assert api.top(odd) == [odd]
    api.call("DELETE", f"/users/{path}", status=204)
    api.get(f"/users/{path}", status=404)
    assert api.get("/users/bob")["events"] == 1


def test_search_matches_words_in_any_case_and_puts_the_closest_first(empty_api):
    titles = {"1": "Große Reise", "2": "Die große 100% Reise", "3": "Reise", "reise": None, "4": "Preise"}
    empty_api.post("/items", [{"item_id": key, "title": title} for key, title in titles.items()])
    empty_api.act("ana", "2")

    def found(text, **more):
        return [item["item_id"] for item in empty_api.get("/items", q=text, **more)["items"]]

    assert found("reise GROSSE") == ["1", "2"]
    assert found("reise") == ["reise", "3", "2", "1", "4"]
    assert (found("%"), found("", limit=1, offset=1)) == (["2"], ["1"])
