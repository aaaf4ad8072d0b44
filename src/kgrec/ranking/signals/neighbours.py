"""Items that share their users with those of a history."""

import numpy as np

from kgrec.kernels.arrays import Floats, Ints
from kgrec.ranking.requests import Requests

from .base import Column
from .item_matrix import ItemMatrix


class Neighbours(ItemMatrix):
    columns = (
        Column("all", 0.05, 0.06),
        Column("recent", 0, None),
        Column("latest", 0, None),
        Column("rated"),
        Column("disliked", is_penalty=True),  # how much nearer the item is to dislikes than to likes
    )

    def features(self, requests: Requests, items: Ints) -> Floats:
        features = super().features(requests, items)
        np.maximum(-features[..., 0], 0, out=features[..., -1])
        return features
