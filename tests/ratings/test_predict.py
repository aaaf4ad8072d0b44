"""POST /ratings/predict, `kgrec predict` and top-K lists by predicted rating."""

import csv
from collections import Counter

import numpy as np
import pytest
from pytest import approx
from support.commands import kgrec

from kgrec.live.state import Live
from kgrec.rating.predictor import Predictor
from kgrec.schema import limits
from kgrec.store.database import Database


def ratings_of(cinema, **match):
    return [row["rating"] for row in cinema.known if match.items() <= row.items()]


def test_a_pair_gets_one_value_alone_in_a_batch_in_a_list_and_from_the_command_line(either, tmp_path):
    listed = either.reply("u7", model="kg-lstm-usercf", k=20)["items"]
    pairs = [{"user_id": user, "item_id": item["item_id"]} for item in listed for user in ("u7", "u8", "new")]
    batch = either.predict_rows(pairs)
    assert [{key: found[key] for key in ("user_id", "item_id")} for found in batch] == pairs
    assert [either.predict(**pair) for pair in pairs] == [found | {"model_version": "1"} for found in batch]
    scores = [item["score"] for item in listed]
    assert (
        scores == sorted(scores, reverse=True) == approx([found["rating"] for found in batch[::3]], abs=1e-6)
    )

    path = tmp_path / "pairs.csv"
    path.write_text("item_id,user_id\n" + "".join(f"{pair['item_id']},{pair['user_id']}\n" for pair in pairs))
    done = kgrec(either.settings, "predict", path)
    header, *rows = csv.reader(done.stdout.splitlines())
    assert header == ["user_id", "item_id", "rating"]
    assert [(user, item, float(rating)) for user, item, rating in rows] == [
        (found["user_id"], found["item_id"], found["rating"]) for found in batch
    ]
    assert "of 60 pairs got a mean rating" in done.stderr


def test_the_paper_preset_is_equation_4_alone(serve, cinema):
    # So few users rated this item that all of its neighbours are named.
    few = [{"user_id": f"u{n}", "item_id": "rare", "rating": 1 + n % 5} for n in range(1, 9)]
    api = serve(cinema.known + [row | {"timestamp": 0} for row in few], preset="paper")
    reply = api.predict("u0", "rare", admin=True, explain=True)
    users = reply["evidence"]["users"]
    means = [np.mean([*ratings_of(cinema, user_id=user["user_id"]), user["rating"]]) for user in users]
    above = sum(user["similarity"] * (user["rating"] - mean) for user, mean in zip(users, means, strict=True))
    expected = np.mean(ratings_of(cinema, user_id="u0")) + above / sum(user["similarity"] for user in users)
    assert len(users) == 8
    assert reply["rating"] == approx(expected, abs=1e-3)


def test_unknown_users_and_items_get_means_and_say_so(either, cinema):
    by_item, by_user, by_all = (either.predict(*pair) for pair in (("?", "i3"), ("u3", "?"), ("?", "?")))
    overall, of_item = np.mean(ratings_of(cinema)), ratings_of(cinema, item_id="i3")
    assert [found["source"] for found in (by_item, by_user, by_all)] == [
        "item_mean",
        "user_mean",
        "global_mean",
    ]
    assert by_item["rating"] == approx(np.mean(of_item + [overall] * 3), abs=1e-3)
    assert by_user["rating"] == approx(np.mean(ratings_of(cinema, user_id="u3")), abs=1e-3)
    assert by_all["rating"] == approx(overall, abs=1e-3)
    assert either.predict("?", "i3", explain=True)["evidence"]["neighbours"] == 0


def test_a_fresh_rating_moves_the_next_prediction_and_an_undo_moves_it_back(either):
    before = either.predict("u0", "i3")["rating"]
    either.act("u0", "i6", "i9", "i12", rating=1, order_id="sulk")
    assert either.predict("u0", "i3")["rating"] < before - 0.05
    either.call("DELETE", "/users/u0/interactions", order_id="sulk")
    assert either.predict("u0", "i3")["rating"] == before


def test_a_newcomer_is_personalised_at_once_and_a_sent_history_does_the_same(either):
    history = [{"item_id": f"i{n}", "rating": 5 if n % 3 == 1 else 2} for n in range(9)]
    for event in history:
        either.post("/interactions", event | {"user_id": "newcomer"})
    stored, sent = either.predict("newcomer", "i31"), either.predict(None, "i31", history=history)
    assert stored["source"] == "personalized"
    assert stored["rating"] > either.predict("stranger", "i31")["rating"] + 0.3
    assert sent == stored | {"user_id": None}
    batch = either.post("/ratings/predict", {"history": history, "pairs": [{"item_id": "i31"}]})
    assert batch["predictions"][0]["rating"] == sent["rating"]


def test_only_the_last_rating_of_an_item_counts_and_wild_ones_are_clipped(box_office):
    def after(*ratings):
        history = [{"item_id": "i1", "rating": rating} for rating in ratings]
        return box_office.predict(None, "i4", history=history)["rating"]

    assert after(1, 5) == after(5) == after(1e15) > after(1)


def test_evidence_counts_real_ratings_and_names_users_to_the_admin_alone(either, cinema):
    given = {row["user_id"]: row["rating"] for row in cinema.known if row["item_id"] == "i5"}
    user_id = next(iter(given))
    plain, full = (either.predict(user_id, "i5", admin, explain=True)["evidence"] for admin in (False, True))
    users = full.pop("users")
    assert plain == full
    assert 10 < plain["neighbours"] == sum(plain["ratings"].values()) < len(given)
    assert Counter(plain["ratings"]) <= Counter(map(str, given.values()))
    assert len(users) == 10
    assert all(user["user_id"] != user_id and given[user["user_id"]] == user["rating"] for user in users)
    assert "evidence" not in either.predict(user_id, "i5", admin=True)


def test_a_deleted_user_is_not_named_and_a_deleted_item_is_unknown(box_office):
    def named():
        return [
            user["user_id"]
            for user in box_office.predict("u0", "i5", True, explain=True)["evidence"]["users"]
        ]

    closest, *others = named()
    box_office.call("DELETE", f"/users/{closest}", status=204)
    assert named() == others
    box_office.call("DELETE", "/items/i5", status=204)
    assert box_office.predict("u0", "i5")["source"] == "user_mean"


def test_the_index_of_lstm_vectors_finds_users_of_the_same_taste(cinema_homes, preset):
    database = Database.open(cinema_homes[preset])
    live = Live.open(database, cinema_homes[preset])
    found = dict(Predictor(live.bundle, live.catalogue).users_like(live.load_profiles(["u4"])[0], 10))
    database.close()
    assert len(found.keys() - {"u4"}) == 10
    assert {int(user_id[1:]) % 3 for user_id in found} == {1}


def test_bad_requests_are_refused_by_name(box_office):
    pair = {"user_id": "u0", "item_id": "i0"}
    for body, detail in [
        ({"user_id": "u0"}, "either item_id or pairs"),
        (pair | {"pairs": [pair]}, "either item_id or pairs"),
        ({"item_id": "i0"}, "user_id or a history"),
        ({"pairs": [pair, {"item_id": "i0"}]}, "user_id or a history"),
        ({"pairs": [pair, {"user_id": "u1"}]}, "pairs.1.item_id"),
        ({"pairs": [pair, pair | {"user_id": "u1"}], "history": ["i1"]}, "one user"),
        ({"pairs": [pair] * (limits.LIST_LENGTH + 1)}, "10000"),
        (pair | {"explian": True}, "explian"),
    ]:
        assert detail in box_office.post("/ratings/predict", body, status=422)["detail"]
    assert box_office.post("/ratings/predict", {"pairs": []}) == {"predictions": [], "model_version": "1"}


@pytest.mark.parametrize(
    ("content", "cause"), [("user_id\nu1\n", "item_id"), ("user_id,item_id\n1,2\n", "train")]
)
def test_the_command_explains_a_bad_file_and_a_missing_model(sqlite_settings, tmp_path, content, cause):
    (path := tmp_path / "pairs.csv").write_text(content)
    assert cause in kgrec(sqlite_settings, "predict", path, succeeds=False).stderr
