"""Planted structure that the model has to find, seen through the API."""

import numpy as np


def rmse(predictions, rows):
    return np.sqrt(
        np.mean([(p["rating"] - row["rating"]) ** 2 for p, row in zip(predictions, rows, strict=True)])
    )


def test_it_finds_planted_tastes_and_its_intervals_hold_four_in_five(either, cinema, preset):
    predictions = either.predict_rows(cinema.unseen)
    by_item = either.predict_rows([row | {"user_id": "stranger"} for row in cinema.unseen])
    # Noise and rounding alone give an RMSE of about 0.56.
    assert rmse(predictions, cinema.unseen) < (0.6 if preset == "default" else 0.85)
    assert rmse(by_item, cinema.unseen) > 0.9
    for found in (predictions, by_item):
        intervals = np.array([prediction["interval"] for prediction in found])
        truth = np.array([row["rating"] for row in cinema.unseen])
        # 500 ratings calibrate them, which leaves a standard error of about 0.02.
        assert 0.75 < np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])) < 0.86


def test_the_graph_places_an_item_that_nobody_has_rated(box_office):
    for user in range(6):
        found = [box_office.predict(f"u{user}", f"i{60 + genre}") for genre in range(3)]
        assert {prediction["source"] for prediction in found} == {"personalized"}
        assert np.argmax([prediction["rating"] for prediction in found]) == user % 3


def test_attributes_tell_apart_users_whose_ratings_are_alike(serve):
    random, users = np.random.default_rng(0), [{"user_id": f"u{n}", "club": "ab"[n % 2]} for n in range(200)]
    rows = [{"user_id": f"u{n}", "item_id": "plain", "rating": 3} for n in range(200)]
    rows += [
        {"user_id": f"u{n}", "item_id": f"i{item}", "rating": 5 if (n + item) % 2 else 1}
        for n in range(2, 200)
        for item in random.choice(10, 2, replace=False)
    ]
    api = serve(rows, users)
    assert api.predict("u1", "i0")["rating"] - api.predict("u0", "i0")["rating"] > 2


def in_one_order_or_the_other():
    """Everyone gives twelve items the same ratings. Who began with the first six loves `x`, the rest hate it.

    Users 0 to 19 have not rated it. Nothing else differs between the odd users and the even.
    """
    random, rows = np.random.default_rng(0), []
    for user in range(240):
        halves = [random.permutation(6), 6 + random.permutation(6)]
        rated = [(f"i{item}", 2 + item % 3) for item in np.concatenate(halves[:: 1 if user % 2 else -1])]
        rated += [("x", 5 if user % 2 else 1)] * (user >= 20)
        rows += [
            {"user_id": f"u{user}", "item_id": item, "rating": rating} | {"timestamp": 10**9 + step}
            for step, (item, rating) in enumerate(rated)
        ]
    return [rows[at] for at in random.permutation(len(rows))]


def test_order_alone_tells_two_groups_apart(serve, preset):
    api = serve(in_one_order_or_the_other(), preset=preset)
    ratings = [api.predict(f"u{user}", "x")["rating"] for user in range(20)]
    # In equation 4 as published, half the neighbours come by shared items, which say nothing here.
    assert min(ratings[1::2]) - max(ratings[::2]) > (2.5 if preset == "default" else 0.8)


def test_reversing_a_history_that_was_never_stored_reverses_the_prediction(serve, preset):
    api = serve(in_one_order_or_the_other(), preset=preset)
    history = [{"item_id": f"i{item}", "rating": 2 + item % 3} for item in range(12)]
    forwards, backwards = (
        api.predict(None, "x", history=events)["rating"] for events in (history, history[::-1])
    )
    assert forwards > 3 > backwards
