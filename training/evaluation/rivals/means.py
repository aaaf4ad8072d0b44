"""Ratings predicted from means and biases."""

import numpy as np

from kgrec.arrays import Floats, Ints, damped_means
from kgrec.history import Log
from kgrec.rating.scale import Scale

MEAN_DAMPING, BIAS_DAMPING = 3.0, 5.0
SWEEPS = 10


def simple_ratings(rated: Log, item_count: int, scale: Scale, users: Ints, items: Ints) -> dict[str, Floats]:
    """`biases` is μ + b_u + b_i, by alternating ridge regressions."""
    ratings = rated.events.ratings.clip(*scale)
    mean = float(ratings.mean(dtype=np.float64))
    centred, raters, rated_items = ratings - mean, rated.users, rated.events.items
    user_biases = np.zeros(rated.user_count)
    for _ in range(SWEEPS):
        item_biases = damped_means(rated_items, centred - user_biases[raters], item_count, BIAS_DAMPING)
        user_biases = damped_means(raters, centred - item_biases[rated_items], rated.user_count, BIAS_DAMPING)
    deviations = {
        "biases": user_biases[users] + item_biases[items],
        "item mean": damped_means(rated_items, centred, item_count, MEAN_DAMPING)[items],
        "user mean": damped_means(raters, centred, rated.user_count, MEAN_DAMPING)[users],
        "global mean": np.zeros(len(users)),
    }
    return {name: (mean + deviation).clip(*scale) for name, deviation in deviations.items()}
