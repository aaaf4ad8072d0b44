"""ML-KDGATMoco: the product of the user's vector and the item's, for three weightings of the history."""

from typing import NamedTuple

import numpy as np

from kgrec.kernels.arrays import Floats, Ints
from kgrec.kernels.compiling import kernel
from kgrec.kernels.intrinsics import prefetch_row
from kgrec.kernels.matmul import dot, times
from kgrec.ranking.kdgat.retrieval import retrieve
from kgrec.ranking.requests import Requests

from .base import Column, Signal


class Queries(NamedTuple):
    vectors: Floats  # [B, weightings, d], scaled so that the catalogue's scores have a deviation of one
    scales: Floats  # [B, weightings]
    blended: Floats  # [B, d]


class Kdgat(Signal):
    columns = Column("all", 0.15, 0.55), Column("recent", 0.2, None), Column("latest", 0.1, None)

    def candidates(self, requests: Requests, count: int) -> Ints:
        return retrieve(self.context.index, requests.once(self._queries).blended, requests.hidden, count)

    def features(self, requests: Requests, items: Ints) -> Floats:
        queries, item_vectors = requests.once(self._queries).vectors, self.context.users.encoder.item_vectors
        return _products(queries, item_vectors, self.arrays["item_mean"], items, len(self.columns))

    def contributions(self, requests: Requests, position: int, items: Ints, slopes: Floats) -> Floats:
        users, scales = self.context.users, requests.once(self._queries).scales[position]
        centred = users.encoder.item_vectors.take(items, axis=0) - self.arrays["item_mean"]
        return users.influence(requests, position, centred, slopes[:, : len(scales)] * scales)

    def _queries(self, requests: Requests) -> Queries:
        return Queries(*_scaled(self.context.users.of(requests), self.arrays["item_covariance"], self.blend))


@kernel()
def _scaled(vectors: Floats, covariance: Floats, blend: Floats) -> tuple[Floats, Floats, Floats]:
    """The variance of u · v over the items v is uᵀ Σ u."""
    count, weightings, width = vectors.shape
    weighted = times(vectors.reshape(-1, width), covariance)
    queries, scales = np.empty_like(vectors), np.empty((count, weightings), np.float32)
    blended = np.zeros((count, width), np.float32)
    for user in range(count):
        for r in range(weightings):
            scales[user, r] = 1 / np.sqrt(abs(dot(weighted[user * weightings + r], vectors[user, r])) + 1e-12)
            for j in range(width):
                queries[user, r, j] = scales[user, r] * vectors[user, r, j]
                blended[user, j] += blend[r] * queries[user, r, j]
    return queries, scales, blended


@kernel()
def _products(queries: Floats, item_vectors: Floats, item_mean: Floats, items: Ints, width: int) -> Floats:
    features, usual = np.zeros((*items.shape, width), np.float32), np.empty(queries.shape[1], np.float32)
    for user in range(len(items)):
        for r in range(len(usual)):
            usual[r] = dot(item_mean, queries[user, r])
        for at in range(items.shape[1]):
            prefetch_row(item_vectors, max(items[user, min(at + 4, items.shape[1] - 1)], 0))
            for r in range(len(usual) if items[user, at] >= 0 else 0):
                features[user, at, r] = dot(item_vectors[items[user, at]], queries[user, r]) - usual[r]
    return features
