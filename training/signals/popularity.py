"""Each item's log number of users, and how far its ratings lie above the usual."""

import numpy as np

from kgrec.bundle.format import Part
from kgrec.kernels.arrays import above_the_usual

from .inputs import Inputs


def fit(inputs: Inputs) -> Part:
    every, count = inputs.preferences, inputs.item_count
    rated = ~np.isnan(every.places)
    # A dislike draws nobody. A low rating does count, as the mean rating stands beside it.
    users = np.log1p(np.bincount(every.items[rated | (every.weights > 0)], minlength=count))
    ratings = above_the_usual(every.items[rated], every.places[rated], count)
    return Part({"statistics": np.column_stack([users, ratings]).astype(np.float32)})
