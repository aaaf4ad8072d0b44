import time

import pytest
from support.commands import kgrec
from support.service import ids, in_process
from support.world import genre_of

from kgrec.schema.event_types import EventType

DAY = 86_400


def genres(items):
    return [genre_of(item) for item in items]


def test_one_star_horror_and_five_star_musicals_give_musicals_and_no_horror(shop):
    shop.act("critic", *(f"musical-{n}" for n in range(5)), rating=5)
    shop.act("critic", *(f"horror-{n}" for n in range(5)), rating=1)
    listed = genres(shop.top("critic", k=60))
    assert listed[:20] == ["musical"] * 20 and "horror" not in listed


def test_a_dislike_counts_against_similar_items_and_a_later_like_lifts_it(shop):
    def horror_in_top():
        return genres(shop.top("picky", k=20)).count("horror")

    shop.act("picky", "horror-1", type="dislike")
    assert horror_in_top() == 0
    shop.act("picky", "horror-1", type="view")
    assert horror_in_top() == 0
    shop.act("picky", "horror-1", type="like")
    assert horror_in_top() >= 18


def test_only_the_latest_rating_of_an_item_counts(shop):
    shop.act("fickle", "horror-1", rating=1)
    shop.act("fickle", "horror-1", rating=5)
    shop.act("steady", "horror-1", rating=5)
    assert shop.reply("fickle")["items"] == shop.reply("steady")["items"]


def test_a_purchase_outweighs_a_view(shop):
    for user_id, (bought, viewed) in {"a": ("drama", "anime"), "b": ("anime", "drama")}.items():
        shop.act(user_id, f"{bought}-1", f"{bought}-2", type="purchase")
        shop.act(user_id, f"{viewed}-1", f"{viewed}-2", type="view")
        assert genres(shop.top(user_id, k=5)) == [bought] * 5


def test_how_long_an_event_hides_its_item_depends_on_its_type(sqlite_settings, trained):
    groceries = {"Purchase": EventType(hide_days=7), "view": EventType(weight=0)}
    events = {
        "drama-0": ({"type": "view"}, 0.5, False),
        "drama-1": ({"type": "VIEW"}, 2, True),
        "drama-2": ({"type": "purchase"}, 6, False),
        "drama-3": ({"type": "purchase"}, 8, True),
        "drama-4": ({"type": "view", "rating": 5}, 999, False),
        "drama-5": ({}, 999, False),
        "drama-6": ({"type": "gift"}, 2, True),
    }
    with in_process(trained(sqlite_settings).model_copy(update={"event_types": groceries})) as api:
        for item_id, (fields, days_ago, _) in events.items():
            api.act("ana", item_id, timestamp=time.time() - days_ago * DAY, **fields)
        for model in ("auto", "kdgat", "popular"):
            assert set(api.top("ana", model=model, k=1000)) & set(events) == {
                item for item in events if events[item][2]
            }
        before = api.reply("ana", k=3)["items"]
        api.act("ana", "anime-1", "anime-2", "anime-3", type="view")
        assert genres(api.top("ana", k=3)) == genres(item["item_id"] for item in before) == ["drama"] * 3


@pytest.mark.parametrize("name", ["impression", "view_item_list", "Product List Viewed", "remove_from_cart"])
def test_an_impression_or_a_lone_removal_says_nothing(shop, name):
    before = shop.reply("u1")
    shop.act("u1", *shop.top("u1"), "anime-1", type=name)
    shop.act("passer-by", "anime-1", type=name)
    assert shop.reply("u1") == before and shop.reply("passer-by")["source"] == "popular"


def test_each_vendors_names_mean_what_ours_do_in_any_spelling(shop):
    ours_and_theirs = {
        "view": ["view_item", "Product Viewed", "product_viewed", "ProductView", "Click", "no such type"],
        "cart": ["add_to_cart", "Product Added", "product_added_to_cart", "Add-To-Cart", "begin_checkout"],
        "purchase": ["Order Completed", "transaction", "checkout_completed", "Watch"],
        "dislike": ["thumbs_down", "dislike ", "Not Interested"],
    }

    def listed(name):
        history = [{"item_id": "drama-1", "rating": 4}, {"item_id": "anime-1", "type": name}]
        when = {"timestamp": time.time() - 2 * DAY}
        return shop.post("/recommendations", {"history": [event | when for event in history], "k": 200})[
            "items"
        ]

    expected = {ours: listed(ours) for ours in ours_and_theirs}
    assert len({str(items) for items in expected.values()}) == 4
    for ours, theirs in ours_and_theirs.items():
        assert [name for name in theirs if listed(name) != expected[ours]] == []


@pytest.mark.parametrize(
    ("types", "counts", "is_listed"),
    [
        ("add_to_cart add_to_cart remove_from_cart", False, True),
        ("add_to_cart remove_from_cart add_to_cart", True, False),
        ("add_to_cart purchase remove_from_cart", True, False),
        ("like unlike", False, True),
        ("purchase order_cancelled", False, True),
        ("purchase refund", False, False),
        ("purchase purchase return", True, False),
    ],
)
def test_a_removal_or_a_return_cancels_what_it_undoes(shop, types, counts, is_listed):
    for name in types.split():
        shop.act("ana", "anime-1", type=name)
    assert (shop.reply("ana")["source"] == "personalized") == counts
    assert ("anime-1" in shop.top("ana", k=1000)) == is_listed


def test_status_names_unknown_types_until_they_are_given_a_meaning(shop):
    shop.act("ana", "anime-1", type="gift wrapped")
    shop.act("ana", "anime-1", type="view_item")
    assert "count as views: 'gift wrapped'." in kgrec(shop.settings, "status").stdout
    assert (
        "gift"
        not in kgrec(shop.settings, "status", KGREC_EVENT_TYPES='{"Gift-Wrapped": {"weight": 2}}').stdout
    )


def test_a_rating_dated_in_the_future_yields_to_todays_dislike(shop):
    shop.act("ana", "horror-1", rating=5, timestamp="2099-01-01")
    shop.act("ana", "horror-1", type="dislike")
    assert "horror" not in genres(shop.top("ana", k=20))
    history = [
        {"item_id": "horror-1", "rating": 5, "timestamp": "2099-01-01"},
        {"item_id": "horror-1", "type": "dislike"},
    ]
    assert ids(shop.post("/recommendations", {"history": history, "k": 20})) == shop.top("ana", k=20)


def test_undo_takes_effect_at_once(api):
    before = api.reply("u1")
    api.act("u1", before["items"][0]["item_id"], event_id="slip")
    assert api.reply("u1") != before
    assert api.call("DELETE", "/users/u2/interactions", event_id="slip") == {"deleted": 0}
    assert api.call("DELETE", "/users/u1/interactions", event_id="slip") == {"deleted": 1}
    assert api.reply("u1") == before
    trained_on = api.get("/users/u1/interactions")["interactions"][0]["item_id"]
    api.call("DELETE", "/users/u1/interactions", item_id=trained_on)
    assert trained_on in api.top("u1", k=30)


def test_a_misspelt_selector_deletes_nothing(api):
    assert api.call("DELETE", "/users/u1/interactions", item="drama-1", status=422)["detail"].startswith(
        "item:"
    )
    api.call("DELETE", "/users/u1/interactions", item_id="", status=422)
    api.call("DELETE", "/users/u1/interactions", {"item_id": "drama-1"}, status=422)
    assert api.get("/users/u1")["events"] == 11


def test_a_visitors_history_merges_into_their_account(api):
    for visitor, path, body in [
        ("v1", "/users/account/merge", {"from_user_id": "v1"}),
        ("v2", "/users/v2/merge", {"into_user_id": "account"}),
    ]:
        api.act(visitor, seen := api.top("account", filter="genres = anime")[0])
        assert api.post(path, body) == {"user_id": "account", "moved": 1}
        assert genres(api.top("account", k=3)) == ["anime"] * 3 and seen not in api.top("account", k=1000)
        assert api.reply(visitor)["source"] == "popular"
    api.post("/users/account/merge", {"from_user_id": "account"}, status=422)
