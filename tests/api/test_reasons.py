import numpy as np
import pytest
from support.world import GENRES, genre_of, planted_items, planted_triples

FACTS = {(fact.head, fact.relation, fact.tail) for fact in planted_triples()} | {
    (item.item_id, name, str(value))
    for item in planted_items()
    for name, values in item.attributes.items()
    for value in np.atleast_1d(values)
}


@pytest.mark.parametrize("model", ["auto", "kdgat", "kg-lstm-usercf", "popular"])
def test_every_item_has_true_reasons(shop, model):
    paths = 0
    for user_id in ("u1", "u2", "u3", "nobody"):
        ratings = {
            e["item_id"]: e["rating"] for e in shop.get(f"/users/{user_id}/interactions")["interactions"]
        }
        for item in shop.reply(user_id, k=200, explain=True, model=model)["items"]:
            assert 1 <= len(item["reasons"]) <= 3
            for reason in item["reasons"]:
                assert "item_id" not in reason or ratings[reason["item_id"]] >= 4
                if "entity" in reason:
                    paths += 1
                    for end in (item["item_id"], reason["item_id"]):
                        assert (end, reason["relation"], reason["entity"]) in FACTS
    assert (paths > 30) == (model in ("auto", "kdgat"))


def test_a_reason_reads_as_a_sentence_and_follows_the_catalogue(shop):
    def reason():
        asked = {"history": [{"item_id": "drama-0", "rating": 5}], "candidates": ["drama-3"], "explain": True}
        return shop.post("/recommendations", asked)["items"][0]["reasons"][0]

    assert reason() == {
        "text": "You liked Drama No. 0, which shares the director Dramason 0",
        "item_id": "drama-0",
        "relation": "director",
        "entity": "Dramason 0",
    }
    liked = {"history": [{"item_id": "drama-0", "type": "like"}], "explain": True}
    assert shop.post("/recommendations", liked)["items"][0]["reasons"][0]["text"].startswith(
        "You liked Drama No. 0"
    )
    shop.call("PUT", "/items/drama-3", {})
    assert reason()["text"] == "You liked Drama No. 0, which is also linked to Drama Studios (made at)"
    shop.call("DELETE", "/items/drama-0", status=204)
    assert "item_id" not in reason()


@pytest.mark.parametrize("model", ["auto", "kdgat"])
def test_removing_the_cited_item_costs_more_than_removing_a_random_one(shop, model):
    random, wins = np.random.default_rng(0), []

    def listed(history, **more):
        return shop.post("/recommendations", {"history": history, "model": model, **more})["items"]

    for _ in range(25):
        history = [
            f"{genre}-{n}" for genre in random.choice(GENRES, 3, False) for n in random.choice(30, 2, False)
        ]
        for item in listed(history, explain=True, k=4):
            cited = item["reasons"][0]["item_id"]
            assert genre_of(cited) == genre_of(item["item_id"])
            other = random.choice([seen for seen in history if seen != cited])
            without = [
                listed([s for s in history if s != gone], candidates=[item["item_id"]])
                for gone in (cited, other)
            ]
            wins.append(without[0][0]["score"] < without[1][0]["score"])
    assert np.mean(wins) >= 0.9


@pytest.mark.parametrize("model", ["auto", "kdgat"])
def test_after_one_event_every_reason_cites_it(shop, model):
    for item_id in ("drama-0", "drama-5", "anime-1"):
        asked = {"history": [item_id], "model": model, "explain": True, "k": 40}
        listed = shop.post("/recommendations", asked)["items"]
        assert {item["reasons"][0].get("item_id") for item in listed} == {item_id}


@pytest.mark.parametrize(
    ("event", "verb"),
    [
        ({"type": "purchase"}, "bought"),
        ({"order_id": "7"}, "bought"),
        ({"type": "view"}, "showed interest in"),
        ({}, "showed interest in"),
    ],
)
def test_only_a_purchase_is_cited_as_bought(shop, event, verb):
    asked = {"history": [{"item_id": "drama-0"} | event], "candidates": ["drama-3"], "explain": True}
    reason = shop.post("/recommendations", asked)["items"][0]["reasons"][0]
    assert reason["text"].startswith(f"You {verb} Drama No. 0")
