"""Ratings predicted from means and biases."""

import numpy as np

from kgrec.data.history import Log
from kgrec.data.scale import Scale
from kgrec.kernels.arrays import Floats, Ints, damped_means
from kgrec.training.ratings.directions import item_biases

DAMPING = 5.0


def simple_ratings(rated: Log, item_count: int, scale: Scale, users: Ints, items: Ints) -> dict[str, Floats]:
    """`biases` is μ + b_u + b_i, by alternating ridge regressions."""
    ratings = rated.events.ratings.clip(*scale)
    mean = float(ratings.mean(dtype=np.float64))
    centred, raters, rated_items = ratings - mean, rated.users, rated.events.items
    of_items, _ = item_biases(rated, centred, item_count)
    of_users = damped_means(raters, centred - of_items[rated_items], rated.user_count, DAMPING)
    deviations = {
        "biases": of_users[users] + of_items[items],
        "item mean": damped_means(rated_items, centred, item_count, DAMPING)[items],
        "user mean": damped_means(raters, centred, rated.user_count, DAMPING)[users],
        "global mean": np.zeros(len(users)),
    }
    return {name: (mean + deviation).clip(*scale) for name, deviation in deviations.items()}
