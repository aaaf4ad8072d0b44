"""Compares kgrec's predicted ratings with those of means and biases."""

import numpy as np

from kgrec.data.history import Log
from kgrec.data.scale import Scale
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Floats, Ints, damped_means
from kgrec.training.ratings.directions import item_biases

from .intervals import Estimate, means_by_user
from .results import RatingErrors

MODEL = "kg-lstm-usercf"
DAMPING = 5.0


def hidden_ratings(whole: Snapshot, hidden: Log) -> Log:
    """Return each hidden pair's last rating, which need not be on its last event."""
    return whole.log.where(np.isin(whole.log.pairs(), hidden.pairs())).latest_ratings()


def rating_errors(known: Snapshot, test: Log, predicted: Floats, scale: Scale) -> RatingErrors:
    rated, item_count = known.log.latest_ratings(), len(known.item_ids)
    models = {MODEL: predicted} | simple_ratings(rated, item_count, scale, test.users, test.events.items)
    users, draws = test.users, {}
    for name, ratings in models.items():
        errors = ratings - test.events.ratings.astype(np.float64)
        draws[name] = {
            "rmse": np.sqrt(means_by_user(users, errors**2)),
            "mae": means_by_user(users, np.abs(errors)),
        }
    return RatingErrors(
        pairs=len(users),
        models={
            name: {metric: Estimate.of(drawn) for metric, drawn in draws[name].items()} for name in draws
        },
        differences={
            name: {metric: Estimate.of(draws[MODEL][metric] - drawn) for metric, drawn in draws[name].items()}
            for name in draws
            if name != MODEL
        },
    )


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
