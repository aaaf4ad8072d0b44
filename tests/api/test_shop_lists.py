"""The lists that a shop needs, on a planted shop, through HTTP, the library and the command line.

Tea drinkers order a teacup with its teapot, and often a second colour of the cup. Gardeners order spades with
gloves. Postage is in every order. In the last week, a few people discover the kite.
"""

import csv
import io
import shutil

import numpy as np
import pytest
from support.commands import kgrec
from support.service import ids, in_process

from kgrec import load
from kgrec.errors import InvalidInput
from kgrec.schema.records import Event, Item
from kgrec.settings import Settings
from kgrec.store import catalogue, events
from kgrec.store.database import Database

DAY, START, WEEKS, CUSTOMERS = 86_400, 1_700_006_400, 8, 120
END = START + 7 * DAY * WEEKS
CUPS = ["cup-red", "cup-blue", "cup-green"]
TITLES = {
    **{cup: f"China teacup {cup[4:]}" for cup in CUPS},
    "pot": "Teapot",
    "spade": "Spade",
    "gloves": "=Gloves()",
    "kite": "Kite",
    "post": "Postage",
    **{f"{aisle}-{n}": f"{aisle} {n}" for aisle in ("tea", "garden") for n in range(10)},
    "sledge": "Sledge",
    "steak": "Steak knife",
    "fluke": "Fluke",
}


def shop_events():
    random, found = np.random.default_rng(0), []
    for customer, week in np.ndindex(CUSTOMERS, WEEKS):
        aisle = "garden" if customer % 2 else "tea"
        items = ["post", f"{aisle}-{random.integers(10)}"]
        if random.random() < 0.3:
            tea_set = [*random.choice(CUPS, 2, replace=False), *["pot"] * (random.random() < 0.4)]
            items += ["spade", "gloves"] if customer % 2 else tea_set
        items += ["kite"] * (customer < (20 if week == WEEKS - 1 else 2))
        items += ["sledge"] * (customer < (30 if week == 5 else 2)) + ["steak"] * (customer == 9)
        items += ["fluke"] * (customer < 2 and week == WEEKS - 1)
        when = {"timestamp": START + 7 * DAY * week + 60 * customer, "order_id": f"{customer}/{week}"}
        user_id = f"order:{week}" if customer == 10 else f"c{customer}"
        found += [Event(user_id=user_id, item_id=item, **when) for item in items]
    return found


def stocked(settings):
    database = Database.open(settings)
    events.add(database, [shop_events()])
    items = [
        Item(item_id=item_id, title=title, metadata={"price": len(item_id), "tags": ["a", "b"]})
        for item_id, title in TITLES.items()
    ]
    catalogue.put(database, "item", items)
    database.close()
    return settings


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    settings = stocked(Settings(home=tmp_path_factory.mktemp("shop")))
    kgrec(settings, "train", "--only", "ranking", "--set", "ranking.steps=40")
    return settings


@pytest.fixture(scope="module")
def shop(home):
    with in_process(home) as api:
        yield api


@pytest.fixture
def untrained(tmp_path):
    with in_process(stocked(Settings(home=tmp_path))) as api:
        yield api


def listed(api, **request):
    return api.post("/recommendations", request)


def reasons(reply):
    return [item["reasons"][0]["text"] for item in reply["items"]]


def audience(api, item_id, **query):
    return [user["user_id"] for user in api.get(f"/items/{item_id}/audience", admin=True, **query)["users"]]


def table(home, *arguments):
    return list(csv.DictReader(io.StringIO(kgrec(home, *arguments).stdout)))


@pytest.mark.parametrize("which", ["shop", "untrained"])
def test_trending_is_what_rises_at_that_moment_and_thin_counts_are_shrunk(which, request):
    api = request.getfixturevalue(which)
    reply = listed(api, model="trending", explain=True, k=100)
    assert (reply["source"], ids(reply)[0], len(ids(reply))) == ("trending", "kite", len(TITLES))
    why = dict(zip(ids(reply), reasons(reply), strict=True))
    assert why["kite"] == "Chosen more than usual lately" != why["post"]
    # 20 users against a usual 2, in a week that is a little busier than the four before.
    assert reply["items"][0]["score"] == pytest.approx(np.log((20 + 5) / (2 + 5)), abs=0.02)
    assert ids(listed(api, model="trending", at=START + 36 * DAY))[0] == "sledge"
    assert ids(listed(api, model="trending", k=100, offset=1)) == ids(reply)[1:]
    assert "kite" not in ids(listed(api, model="trending", filter="price != 4"))


def test_trending_follows_live_events_but_not_one_user_nor_dislikes_nor_what_was_deleted(untrained):
    def first():
        return ids(listed(untrained, model="trending"))[0]

    when = {"timestamp": END - 6 * DAY}
    for _ in range(3):
        untrained.act("fan", *["steak"] * 20, **when)
    crowd = [{"user_id": f"new{n}", "item_id": "steak", **when} for n in range(25)]
    untrained.post(
        "/interactions", [event | {"type": "dislike", "user_id": f"no{n}"} for n, event in enumerate(crowd)]
    )
    assert first() == "kite"
    untrained.post("/interactions", crowd)
    assert first() == "steak"
    for n in range(15):
        untrained.call("DELETE", f"/users/new{n}", status=204)
    assert first() == "kite"


def test_together_lists_complements_before_other_colours_and_never_the_postage(shop):
    reply = shop.get("/items/cup-red/similar", kind="together", explain=True, k=100)
    together = [
        item for item, why in zip(ids(reply), reasons(reply), strict=True) if why.startswith("Ordered")
    ]
    assert together[0] == "pot" and set(together[-2:]) == {"cup-blue", "cup-green"}
    assert "post" not in together


@pytest.mark.parametrize("user", [{}, {"user_id": "c1"}, {"user_id": "c2"}])
def test_a_basket_gets_what_goes_with_it_whoever_asks(shop, user):
    reply = listed(shop, basket=["cup-red", "cup-blue", "unknown"], explain=True, k=100, **user)
    assert (reply["source"], ids(reply)[0]) == ("together", "pot")
    assert reasons(reply)[0].startswith("Ordered together with China teacup")
    assert not {"cup-red", "cup-blue"} & set(ids(reply))
    assert ids(listed(shop, basket=["cup-blue", "cup-red"], k=3, offset=2, **user)) == ids(reply)[2:5]


def test_a_basket_cites_the_right_item_and_obeys_the_rules(shop):
    reply = listed(shop, basket=["cup-red", "spade"], explain=True, candidates=["gloves", "pot"])
    cited = {item["item_id"]: item["reasons"][0]["item_id"] for item in reply["items"]}
    assert cited == {"gloves": "spade", "pot": "cup-red"}
    assert ids(shop.reply("c2", basket="spade,cup-red", q="glove")) == ["gloves"]
    assert "pot" not in ids(listed(shop, basket=["cup-red"], history=[{"item_id": "pot", "type": "dislike"}]))
    assert listed(shop, user_id="c1", basket=["unknown"]) == listed(shop, user_id="c1")
    assert (
        "model=again"
        in shop.post("/recommendations", {"basket": ["pot"], "model": "again"}, status=422)["detail"]
    )


def test_before_a_model_a_basket_gets_other_popular_items(untrained):
    reply = listed(untrained, basket=["post"], k=100)
    assert reply["source"] == "popular" and set(ids(reply)) == TITLES.keys() - {"post"}


def test_a_search_lists_only_matches_in_the_users_own_order(shop):
    everything = shop.top("c2", k=100)
    teas = [item for item in everything if item.startswith(("tea", "cup", "pot"))]
    assert shop.top("c2", q="TEA", k=100) == teas  # and no steak knife
    assert shop.top("c2", q="red teacups") == ["cup-red"] and shop.top("nobody", q="pot") == ["pot"]
    assert shop.top("c2", q="submarine") == shop.top("c2", q="[") == []
    assert shop.top("c2", q=" ", k=100) == everything


def test_an_audience_is_the_items_kind_of_people_and_needs_the_admin_key(shop):
    everyone = audience(shop, "pot", k=1000)
    assert all(int(user[1:]) % 2 == 0 for user in everyone[:50]) and len(everyone) == CUSTOMERS - 1
    assert audience(shop, "pot", offset=5) == everyone[5:15]
    buyers = {event.user_id for event in shop_events() if event.item_id == "pot"}
    fresh = audience(shop, "pot", include_seen=False)
    assert not buyers & set(fresh) and all(int(user[1:]) % 2 == 0 for user in fresh)
    shop.get("/items/pot/audience", status=403)
    shop.get("/items/absent/audience", admin=True, status=404)


def test_the_library_gives_the_same_lists_from_a_saved_model(home, shop, tmp_path):
    load(home.home).save(tmp_path / "model")
    model = load(tmp_path / "model")
    for request in (
        {"basket": ["cup-red"]},
        {"history": [], "model": "trending"},
        {"user_id": "c2", "q": "tea"},
    ):
        assert list(map(str, model.recommend(**request)["item_id"])) == ids(listed(shop, **request))
    assert list(map(str, model.audience("pot")["user_id"])) == audience(shop, "pot")
    with pytest.raises(InvalidInput, match="basket"):
        model.similar("pot", basket=["spade"])


def test_the_command_line_gives_the_same_lists(home, shop):
    rows = table(home, "recommend", "--model", "trending", "--at", START + 36 * DAY, "-k", 1)
    assert [(row["user_id"], row["item_id"]) for row in rows] == [("", "sledge")]
    rows = table(home, "recommend", "--user", "c2", "--basket", "cup-red", "-q", "tea", "--no-include-seen")
    expected = listed(shop, user_id="c2", basket=["cup-red"], q="tea", include_seen=False)
    assert [row["item_id"] for row in rows] == ids(expected) != []
    assert table(home, "similar", "spade", "--kind", "together")[0]["similar_id"] == "gloves"
    assert [row["user_id"] for row in table(home, "audience", "pot")] == audience(shop, "pot")


def test_a_mailing_has_titles_fields_and_reasons_and_no_guests(home):
    rows = table(
        home, "recommend", "--all", "--model", "again", "--explain", "--fields", "price,tags", "-k", 30
    )
    assert {row["user_id"] for row in rows} == {f"c{n}" for n in range(CUSTOMERS) if n != 10}
    assert list(rows[0]) == ["user_id", "item_id", "rank", "score", "title", "reasons", "price", "tags"]
    gloves = next(row for row in rows if row["item_id"] == "gloves")
    assert (gloves["title"], gloves["price"], gloves["tags"]) == ("'=Gloves()", "6", "a|b")
    assert gloves["reasons"].startswith(("You buy this", "You bought this"))


def test_changes_since_training_reach_audiences_and_trends(home, tmp_path):
    shutil.copytree(home.home, tmp_path / "copy")
    with in_process(Settings(home=tmp_path / "copy")) as shop:
        deleted, put_off, kept = audience(shop, "pot", k=3)
        shop.call("DELETE", f"/users/{deleted}", status=204)
        shop.act(put_off, "pot", type="dislike", timestamp=END - 6 * DAY)
        shop.act("newcomer", *["pot"] * 20, timestamp=END - 6 * DAY)
        after = audience(shop, "pot", k=1000, include_seen=True)
        assert after[0] == "newcomer" and kept in after and not {deleted, put_off} & set(after)

        shop.post("/items", {"item_id": "cosy", "title": "China teacup cosy"})
        assert all(user == "newcomer" or int(user[1:]) % 2 == 0 for user in audience(shop, "cosy"))
        shop.post(
            "/interactions",
            [{"user_id": f"new{n}", "item_id": "cosy", "timestamp": END - 6 * DAY} for n in range(20)],
        )
        assert ids(listed(shop, model="trending"))[:2] == ["cosy", "kite"]
        shop.call(
            "PATCH",
            "/items",
            [{"item_id": "cosy", "available": False}, {"item_id": "pot", "available": False}],
        )
        assert ids(listed(shop, model="trending"))[0] == "kite"
        assert "pot" not in ids(listed(shop, basket=["cup-red"]))
