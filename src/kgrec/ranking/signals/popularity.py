"""How many users an item has and how they rate it, beside what this user usually chooses."""

import numpy as np

from kgrec.kernels.arrays import Floats, Ints
from kgrec.kernels.compiling import kernel
from kgrec.ranking.preferences import Preferences
from kgrec.ranking.requests import Requests

from .base import Column, Signal


class Popularity(Signal):
    # The length of the history lets the ranker trust popularity more where it knows little else.
    columns = Column("users"), Column("mean rating"), Column("history"), Column("relative")

    def features(self, requests: Requests, items: Ints) -> Floats:
        return _features(self.arrays["statistics"], requests.preferences, int(self.context.has_times), items)


@kernel()
def _features(statistics: Floats, preferences: Preferences, weighting: int, items: Ints) -> Floats:
    features, ends = np.empty((*items.shape, 4), np.float32), preferences.offsets
    for user in range(len(items)):
        usual, total = 0.0, 1e-6
        for j in range(ends[user], ends[user + 1]):
            weight = abs(preferences.weightings[j, weighting])
            usual, total = usual + weight * statistics[preferences.items[j], 0], total + weight
        length = np.log1p(ends[user + 1] - ends[user])
        for at in range(items.shape[1]):
            users, rating = statistics[items[user, at], 0], statistics[items[user, at], 1]
            features[user, at, 0], features[user, at, 1] = users, rating
            features[user, at, 2], features[user, at, 3] = length, users - usual / total
    return features
