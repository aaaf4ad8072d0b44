"""ML-KDGATMoco's view of a history: one query for each of the first three readings."""

from typing import NamedTuple

import numpy as np

from kgrec.kernels.arrays import Floats
from kgrec.kernels.compiling import kernel
from kgrec.kernels.matmul import dot, normalise, times
from kgrec.ranking.network import Network, Person, forward

from .opinions import Opinions
from .readings import readings_of

DENSE = 3
NO_DIRECTION: Floats = np.empty(0, np.float32)


class Taste(NamedTuple):
    person: Person
    opinions: Opinions
    period: int  # of the log, in which the user last acted
    # A direction that the encoder cannot give: from items newer than the model, or from user attributes.
    outside: Floats = NO_DIRECTION
    outside_share: float = 0.0


class Dense(NamedTuple):
    readings: Floats
    encodings: int  # one stands for all three if the log has no times, which recency needs
    queries: Floats  # [DENSE, d], scaled so that the catalogue's scores have a deviation of one
    scales: Floats
    query: Floats  # their blend


@kernel()
def dense_of(network: Network, covariance: Floats, blend: Floats, taste: Taste) -> Dense:
    readings = readings_of(taste.opinions.weights, taste.opinions.places)
    encodings = DENSE if blend[1] or blend[2] else 1
    vectors = forward(network, taste.person, taste.opinions.items, readings[:encodings]).vectors
    for r in range(encodings if taste.outside_share else 0):
        _turn(vectors[r, : len(taste.outside)], taste.outside, taste.outside_share)
    weighted, width = times(vectors, covariance), vectors.shape[1]
    queries, query = np.empty((DENSE, width), np.float32), np.zeros(width, np.float32)
    scales = np.empty(DENSE, np.float32)
    for reading in range(DENSE):
        r = reading % encodings
        scales[reading] = 1 / np.sqrt(abs(dot(weighted[r], vectors[r])) + 1e-12)
        for j in range(width):
            queries[reading, j] = scales[reading] * vectors[r, j]
            query[j] += blend[reading] * queries[reading, j]
    return Dense(readings, encodings, queries, scales, query)


@kernel(inline=True)
def _turn(vector: Floats, direction: Floats, share: float) -> None:
    """Towards the direction by that share, keeping its length if it has one."""
    length = np.sqrt(dot(vector, vector)) or np.float32(1)
    for j in range(len(vector)):
        vector[j] = (1 - share) * vector[j] / length + share * direction[j]
    normalise(vector)
    for j in range(len(vector)):
        vector[j] *= length
