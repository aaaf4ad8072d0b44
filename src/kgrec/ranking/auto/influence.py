"""What each item of a history adds to a score: the slope along each signal, times its part in that."""

import numpy as np

from kgrec.kernels.arrays import Floats, Ints
from kgrec.kernels.compiling import kernel
from kgrec.ranking.network import Network, Transposes, backward, forward

from .dense import DENSE, Dense, Taste
from .ranker import Ranker, slopes_of
from .readings import READINGS
from .signals import Shortlist, Tables
from .sparse import MATRICES, add_contributions


@kernel()
def slopes_for(ranker: Ranker, found: Shortlist, rows: Ints) -> Floats:
    """[rows, FEATURES], or none if the shortlist lacks a row. A new item, row −1, has only its vector."""
    features = np.zeros((len(rows), len(ranker.linear)), np.float32)
    for t, row in enumerate(rows):
        position = 0
        while position < len(found.rows) and found.rows[position] != row:
            position += 1
        if position < len(found.rows):
            for feature in range(features.shape[1]):
                features[t, feature] = found.features[position, feature]
        elif row >= 0:
            return features[:0]
    slopes = slopes_of(ranker, features)
    for t, row in enumerate(rows):
        for feature in range(features.shape[1] if row < 0 else 0):
            slopes[t, feature] = feature == 0
    return slopes


@kernel()
def amounts_of(
    tables: Tables,
    network: Network,
    transposes: Transposes,
    taste: Taste,
    dense: Dense,
    sparse_scales: Floats,
    rows: Ints,
    vectors: Floats,
    slopes: Floats,
) -> Floats:
    """[rows, history]."""
    by_total = np.empty((len(rows), MATRICES, READINGS), np.float32)
    pulls = np.empty((dense.encodings, len(rows), vectors.shape[1]), np.float32)
    for t in range(len(rows)):
        for matrix in range(MATRICES):
            for r in range(READINGS):
                by_total[t, matrix, r] = slopes[t, DENSE + matrix * READINGS + r] * sparse_scales[matrix, r]
        for r in range(dense.encodings):
            for j in range(vectors.shape[1]):
                pulls[r, t, j] = slopes[t, r] * dense.scales[r] * (vectors[t, j] - tables.item_mean[j])
    items = taste.opinions.items
    encoded = forward(network, taste.person, items, dense.readings[: dense.encodings])
    amounts = backward(network, transposes, encoded, items, pulls)
    add_contributions(amounts, tables.matrices, items, dense.readings, rows, by_total)
    return amounts
