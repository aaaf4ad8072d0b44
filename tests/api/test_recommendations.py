"""What holds under both presets, on both databases, for every model."""

import pytest
from support.service import ids, in_process
from support.world import favourite, genre_of, planted_events, planted_items

MODELS = ("auto", "kdgat", "popular")
EVERY_ITEM = [item.item_id for item in planted_items()]


@pytest.fixture(params=["default", "paper"])
def api(request, settings, trained):
    with in_process(trained(settings, request.param)) as running:
        yield running


def test_a_known_user_gets_unseen_items_of_their_genre(api):
    for model in ("auto", "kdgat"):
        for user_id in ("u1", "u2", "u3"):
            reply = api.reply(user_id, k=5, model=model)
            assert (reply["user_id"], reply["source"], reply["model_version"]) == (
                user_id,
                "personalized",
                "1",
            )
            assert {genre_of(item) for item in ids(reply)} == {favourite(user_id)}
            assert not {event.item_id for event in planted_events() if event.user_id == user_id} & set(
                ids(reply)
            )
            assert reply["items"][0]["title"].startswith(favourite(user_id).title())


def test_another_replica_reflects_a_write_at_once_and_personalises_from_the_first_event(api):
    with in_process(api.settings) as replica:
        assert replica.reply("visitor")["source"] == "popular"
        api.act("visitor", "anime-3")
        for model in ("auto", "kdgat"):
            reply = replica.reply("visitor", k=5, model=model)
            assert reply["source"] == "personalized"
            assert [genre_of(item) for item in ids(reply)] == ["anime"] * 5
        for user_id in ("visitor", "u1"):
            for model in MODELS:
                first = replica.top(user_id, model=model)[0]
                api.act(user_id, first)
                assert first not in replica.top(user_id, model=model, k=1000)


def test_unavailable_and_deleted_items_never_come_back(api):
    for model in MODELS:
        out_of_stock, deleted, *rest = api.top("u1", model=model)
        api.call("PATCH", "/items", [{"item_id": out_of_stock, "available": False}])
        api.call("DELETE", f"/items/{deleted}", status=204)
        assert api.top("u1", model=model, k=8) == rest
        for reply in (
            api.reply("nobody", k=1000),
            api.get("/items/drama-9/similar", k=1000, include_seen=True),
        ):
            assert not {out_of_stock, deleted} & set(ids(reply))
        api.call("PATCH", "/items", [{"item_id": out_of_stock, "available": True}])
        assert api.top("u1", model=model)[0] == out_of_stock


def test_a_user_who_has_seen_nearly_everything_gets_exactly_what_is_left(api):
    api.call("PUT", "/items/brand-new", {})
    api.act("other", "only-in-events")
    api.act("glutton", *EVERY_ITEM[2:])
    for model in MODELS:
        assert sorted(api.top("glutton", model=model)) == sorted(
            [*EVERY_ITEM[:2], "brand-new", "only-in-events"]
        )
    api.act("glutton", *EVERY_ITEM[:2], "brand-new", "only-in-events")
    assert [api.top("glutton", model=model) for model in MODELS] == [[], [], []]
    assert len(api.top("glutton", include_seen=True)) == 10


def test_a_history_in_the_request_equals_a_stored_one_and_is_not_stored(api):
    history = ["drama-1", "drama-2", "anime-0"]
    for item_id in history:
        api.act("stored", item_id)
    for when, item_id in enumerate(history[:2], 1_700_000_000):
        api.act("partly", item_id, timestamp=when)
    for model in MODELS:
        expected = api.reply("stored", model=model)["items"]
        assert (
            api.post("/recommendations", {"history": [*history, "no such item"], "model": model})["items"]
            == expected
        )
        both = {"user_id": "partly", "history": [{"item_id": history[2]}], "model": model}
        assert api.post("/recommendations", both)["items"] == expected
    assert api.get("/users/partly")["events"] == 2


def test_similar_items_and_users_share_the_genre(api):
    reply = api.get("/items/drama-1/similar", k=8)
    assert (reply["item_id"], reply["source"]) == ("drama-1", "similar")
    assert [genre_of(item) for item in ids(reply)] == ["drama"] * 8 and "drama-1" not in ids(reply)
    alike = [user["user_id"] for user in api.get("/users/u1/similar", admin=True)["users"]]
    assert [favourite(user_id) for user_id in alike] == [favourite("u1")] * 10 and "u1" not in alike
    api.call("DELETE", f"/users/{alike[0]}", status=204)
    assert [user["user_id"] for user in api.get("/users/u1/similar", admin=True, k=9)["users"]] == alike[1:]
    assert api.reply(alike[0])["source"] == "popular"
    api.get("/items/nothing/similar", status=404)
    api.get("/users/nobody/similar", admin=True, status=404)


def test_before_any_model_the_service_answers_with_popular_items(empty_api):
    api = empty_api
    assert api.reply("ana") == {"user_id": "ana", "model_version": None, "source": "popular", "items": []}
    assert api.get("/readyz")["model_version"] is None
    for user_id, items in {"ana": "c", "bo": "cb", "cy": "cbda"}.items():
        api.act(user_id, *items)
    assert api.top("nobody") == ["c", "b", "a", "d"]  # a tie breaks by id
    assert api.top("ana", model="kdgat") == ids(api.get("/items/c/similar")) == ["b", "a", "d"]
