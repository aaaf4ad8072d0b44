import numpy as np
from support.service import ids
from support.world import GENRES, genre_of, snapshot_of

from kgrec.bundle.data import recent_popularity
from kgrec.data.history import Log, in_time_order


def test_an_item_added_a_moment_ago_reaches_the_right_users_and_has_similar_items(api):
    for genre in GENRES:
        api.call(
            "PUT",
            f"/items/{genre}-new",
            {"attributes": {"genres": [genre], "director": f"{genre.title()}son 0"}},
        )
    for number, genre in enumerate(GENRES):
        assert [item for item in api.top(f"u{number}", k=22) if item.endswith("new")] == [f"{genre}-new"]
        among = api.top(f"u{number}", candidates=[f"{other}-new" for other in GENRES])
        assert (among[0], len(among)) == (f"{genre}-new", 6)
        assert {genre_of(item) for item in ids(api.get(f"/items/{genre}-new/similar"))} == {genre}
        assert f"{genre}-new" in ids(api.get(f"/items/{genre}-1/similar", k=31))


def test_a_new_item_follows_its_attributes_when_they_change(shop):
    for genre in ("drama", "anime"):
        shop.call("PUT", "/items/new", {"attributes": {"genres": genre}})
        assert genre_of(ids(shop.get("/items/new/similar"))[0]) == genre
    shop.call("PUT", "/items/new", {})
    assert shop.get("/items/new/similar")["source"] == "popular"


def test_a_first_event_on_a_new_item_personalises(shop):
    shop.call("PUT", "/items/new", {"title": "Fresh", "attributes": {"genres": ["western"]}})
    shop.act("visitor", "new")
    reply = shop.reply("visitor", k=5, explain=True)
    assert [genre_of(item) for item in ids(reply)] == ["western"] * 5
    assert (
        reply["items"][0]["reasons"][0]["text"]
        == "You showed interest in Fresh, which shares the genre western"
    )


def test_a_user_with_only_attributes_gets_what_such_users_like(api):
    for genre in ("drama", "anime"):
        api.call("PUT", "/users/member", {"attributes": {"club": genre}})
        reply = api.reply("member", k=5)
        assert (reply["source"], [genre_of(item) for item in ids(reply)]) == ("personalized", [genre] * 5)
    api.call("PUT", "/users/member", {"attributes": {"club": "unheard of"}})
    assert api.reply("member")["source"] == "popular"


def test_popularity_is_recent_counts_people_and_survives_a_date_in_2999():
    pairs = [(f"u{n}", "classic") for n in range(500)] + [(f"u{n}", "hit") for n in range(50)]
    log = snapshot_of([*pairs, *[("fan", "obsession")] * 200, ("clock", "wrong")]).log
    days = np.array([0, 365, 365, 375_000])[log.events.items]
    log.events.timestamps[:] = 1e9 + days * 86_400
    events, _ = in_time_order(log.events, "abcd", [None], log.users)
    assert recent_popularity(Log(log.offsets, events), 4).round(2).tolist() == [0.5, 50, 1, 0.09]


def test_popularity_moves_with_new_events(shop):
    shop.post("/interactions", [{"user_id": n, "item_id": "viral"} for n in range(60)])
    assert shop.top("nobody")[0] == "viral"


def test_a_title_alone_places_a_new_item_at_once(shop):
    shop.call("PUT", "/items/fresh", {"title": "A Western, at last"})
    assert {genre_of(item) for item in ids(shop.get("/items/fresh/similar", k=5))} == {"western"}
    assert "fresh" in shop.top("u2", k=30) and "fresh" not in shop.top("u1", k=30)
    shop.call("PUT", "/items/fresh", {"title": "A MUSICAL after all"})
    assert "fresh" in shop.top("u1", k=30) and "fresh" not in shop.top("u2", k=30)
