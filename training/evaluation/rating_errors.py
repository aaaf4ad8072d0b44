"""kgrec's predicted ratings beside the means and biases."""

import numpy as np

from kgrec.data.history import Log
from kgrec.data.scale import Scale
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Floats

from .intervals import Estimate, resampled_means
from .results import RatingErrors
from .rivals.means import simple_ratings

MODEL = "kg-lstm-usercf"


def hidden_ratings(whole: Snapshot, hidden: Log) -> Log:
    """Each hidden pair's last rating, which need not be on its last event."""
    return whole.log.where(np.isin(whole.log.pairs(), hidden.pairs())).latest_ratings()


def rating_errors(known: Snapshot, test: Log, predicted: Floats, scale: Scale) -> RatingErrors:
    rated, item_count = known.log.latest_ratings(), len(known.item_ids)
    models = {MODEL: predicted} | simple_ratings(rated, item_count, scale, test.users, test.events.items)
    _, users = np.unique(test.users, return_inverse=True)
    pairs = resampled_means(np.bincount(users))

    def over_pairs(values: Floats) -> Floats:
        return resampled_means(np.bincount(users, values)) / pairs

    draws = {}
    for name, ratings in models.items():
        errors = ratings - test.events.ratings.astype(np.float64)
        draws[name] = {"rmse": np.sqrt(over_pairs(errors**2)), "mae": over_pairs(np.abs(errors))}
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
