"""Other scales, missing columns, and data that cannot train this model."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from support.world import snapshot_of

from kgrec.bundle.texts import Texts
from kgrec.data.history import Log
from kgrec.errors import InvalidInput
from kgrec.rating.erasure import without_users
from kgrec.schema.recipes.ratings import PAPER, RatingRecipe
from kgrec.training.engine.run import Run, Skipped
from kgrec.training.ratings import lstm, triples
from kgrec.training.ratings.data import rating_data
from kgrec.training.ratings.fit import fit_ratings

QUICK = {"ratings.steps": 5, "ratings.sweeps": 12}


def snapshot(rows, **more):
    rows = sorted(rows, key=lambda row: row["user_id"])
    plain = snapshot_of([(row["user_id"], row["item_id"]) for row in rows], **more)
    events = replace(plain.log.events, ratings=np.float32([row["rating"] for row in rows]))
    return replace(plain, log=Log(plain.log.offsets, events))


def fit(data, seed=0, **settings):
    return fit_ratings(data, RatingRecipe(**{"steps": 5, "sweeps": 6} | settings), Run(seed=seed), None)


@pytest.mark.parametrize("stars", [[0.5, 1.5, 3, 4.5, 5], [1, 3, 6, 8, 10], [-1, -1, -1, 1, 1]])
def test_predictions_use_the_data_s_own_scale_with_no_times_and_no_catalogue(serve, cinema, stars):
    rows = [
        {key: row[key] for key in ("user_id", "item_id")} | {"rating": stars[row["rating"] - 1]}
        for row in cinema.known
    ]
    found = serve(rows, settings=QUICK).predict_rows(cinema.unseen)
    assert all(stars[0] <= p["interval"][0] <= p["rating"] <= p["interval"][1] <= stars[-1] for p in found)
    truth = np.array([stars[row["rating"] - 1] for row in cinema.unseen])
    assert np.sqrt(np.mean((truth - [p["rating"] for p in found]) ** 2)) < 0.7 * truth.std()


def test_an_inferred_scale_refuses_nothing_and_widens_at_the_next_training(serve, cinema):
    api = serve(cinema.known, settings=QUICK)
    api.act("generous", "i1", "i2", "i3", rating=10)
    assert api.predict("generous", "?")["rating"] == 5
    api.train()
    assert serve(copy_of=api.settings).predict("generous", "?")["rating"] == 10


def test_a_declared_scale_refuses_a_rating_outside_it(serve, cinema_homes):
    api = serve(copy_of=cinema_homes["default"], scale=(1, 5))
    body = {"item_id": "i1", "history": [{"item_id": "i2", "rating": 6}]}
    assert "outside the scale of 1 to 5" in api.post("/ratings/predict", body, status=422)["detail"]


def test_play_counts_skip_this_model_and_leave_ranking_alone(serve, cinema):
    rows = [row | {"rating": 7 ** row["rating"]} for row in cinema.known[:900]]
    api = serve(rows, only=None, settings={"ranking.steps": 5})
    assert any("look like counts" in note for note in api.trained.notes)
    detail = api.post("/ratings/predict", {"user_id": "u0", "item_id": "i1"}, status=409)["detail"]
    assert "look like counts" in detail
    assert api.reply("u0")["source"] == "personalized"


@pytest.mark.parametrize(
    ("users", "ratings", "why"),
    [
        (10, [np.nan] * 100, "no interaction has a rating"),
        (10, [1] * 100, "every rating is 1"),
        (10, [1, 5] * 10, "at least 50 ratings, and there are 20"),
        (100, [1, 5] * 50, "more than one item"),
    ],
)
def test_training_says_why_it_skips(users, ratings, why):
    rows = [{"user_id": f"u{n % users}", "item_id": f"i{n}", "rating": r} for n, r in enumerate(ratings)]
    with pytest.raises(Skipped, match=why):
        fit(snapshot(rows))


@pytest.mark.parametrize(("users", "items"), [(1, 60), (30, 2), (8, 8)])
@pytest.mark.parametrize("settings", [{}, PAPER, {"embedding": "transe"}, {"embedding": "transr"}], ids=str)
def test_the_smallest_data_trains(users, items, settings):
    rows = [
        {"user_id": f"u{user}", "item_id": f"i{item}", "rating": 1 + 4 * (item % 2)}
        for user in range(users)
        for item in range(items)
    ]
    fitted = fit(snapshot(rows, item_attributes={"i0": {"brand": "b"}}), **settings)
    assert all(np.isfinite(array).all() for array in fitted.part.arrays.values())
    if users > 1 and settings is not PAPER:  # equation 4 needs more than one rating for a user's mean
        assert fitted.metrics["rmse"] < 1


def test_an_attribute_that_no_item_has_is_refused(cinema):
    with pytest.raises(InvalidInput, match="no item has the attribute 'plot'"):
        fit(snapshot(cinema.known, item_attributes={"i0": {"brand": "b"}}), attributes="brand, plot")


def test_a_seed_repeats_a_model_exactly(cinema):
    first, again, other = (fit(snapshot(cinema.known), seed).part.arrays for seed in (1, 1, 2))
    assert all(np.array_equal(first[name], again[name]) for name in first)
    assert not any(np.array_equal(first[name], other[name]) for name in ("user_vectors", "factor_vectors"))


def test_a_step_stays_on_the_device_and_reads_nothing_back(cinema, monkeypatch):
    """A meta tensor has no values, so reading one, or mixing it with one on the host, raises."""
    devices = []

    def one_step(loss, *_):
        (value := loss()).backward()
        devices.append(value.device.type)
        if len(devices) == 2:
            raise InterruptedError  # what follows copies the weights to the host

    monkeypatch.setattr(triples, "descend", one_step)
    monkeypatch.setattr(lstm, "descend", one_step)
    data = rating_data(snapshot(cinema.known[:300], item_attributes={"i0": {"brand": "b"}}), None)
    recipe, run = RatingRecipe(window=2), Run(torch.device("meta"))
    with pytest.raises(InterruptedError):
        lstm.fit_lstm(data, data.log, triples.embed(data, data.log, ["brand"], recipe, run), recipe, run)
    assert devices == ["meta", "meta"]


def stored_users(part):
    """Each user's vector, size and ratings."""
    arrays = part.arrays
    items = np.repeat(np.arange(len(arrays["rater_offsets"]) - 1), np.diff(arrays["rater_offsets"]))
    table = np.column_stack([items, arrays["rater_ratings"], arrays["rater_deviations"]])
    return {
        user_id: (
            arrays["user_vectors"][row].tolist(),
            arrays["user_sizes"][row],
            table[arrays["raters"] == row].tolist(),
        )
        for row, user_id in enumerate(Texts(arrays, "user_ids"))
    }


def test_erasure_removes_those_users_and_nothing_else(cinema):
    part, gone = fit(snapshot(cinema.known)).part, {"u0", "u77", "u99", "never there"}
    scrubbed = without_users(part, gone)
    assert stored_users(scrubbed) == {
        key: kept for key, kept in stored_users(part).items() if key not in gone
    }
    # No other array has a row for each user or for each rating.
    assert not {len(array) for array in scrubbed.arrays.values()} & {150, len(cinema.known)}
