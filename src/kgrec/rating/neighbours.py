"""User-based collaborative filtering: equations 2 to 4 of KG-LSTM-UserCF.

One user is compared with everyone when they ask, so there is no users × users matrix.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats, Ints, kernel

NOBODY = -1
BISECTIONS = 30


class Likeness(NamedTuple):
    """How like one user each stored user is."""

    rankings: Floats  # [orders, users]; an item's neighbours are the union of each order's top N
    weights: Floats  # [users] A_uv


class Neighbours:
    """Each item's raters lie between two `rater_offsets`, with their ratings and deviations."""

    def __init__(self, arrays: Mapping[str, Array], count: int, similarity: str, damping: float) -> None:
        self._offsets, self._raters = arrays["rater_offsets"], arrays["raters"]
        self._ratings, self._deviations = arrays["rater_ratings"], arrays["rater_deviations"]
        self._sizes = arrays["user_sizes"]
        self._vectors = arrays["user_vectors"].T.copy()  # short vectors are quicker a dimension at a time
        self._count, self._by_product, self._damping = count, similarity == "product", float(damping)

    def likeness(self, items: Ints, centred: Floats, own_row: int) -> Likeness:
        """For whoever rated `items` and has this centred vector. Their stored copy is never a neighbour."""
        both = _similarities(items, centred, self._offsets, self._raters, self._sizes, self._vectors)
        if own_row != NOBODY:
            both[:, own_row] = -1
        if not self._by_product:
            return Likeness(both, both.max(axis=0))
        weights = np.maximum(both[1], 0) ** 2 * both[0]
        return Likeness(weights[None], weights)

    def deviations(self, likeness: Likeness, targets: Ints) -> Floats:
        """For each target, Σ_v A_uv (R_vi − mean_v) / Σ_v A_uv (4), or 0 with no neighbour."""
        return _weighted_deviations(
            targets, *likeness, self._count, self._damping, self._offsets, self._raters, self._deviations
        )

    def of(self, likeness: Likeness, item: int) -> tuple[Ints, Floats, Floats]:
        """The neighbours behind one prediction, closest first: their rows, weights and ratings."""
        span = slice(self._offsets[item], self._offsets[item + 1])
        raters = self._raters[span]
        weights = _neighbour_weights(raters, *likeness, self._count)
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        return raters[order], weights[order], self._ratings[span][order]


@kernel()
def _similarities(
    items: Ints, centred: Floats, offsets: Ints, raters: Ints, sizes: Floats, unit_vectors: Floats
) -> Floats:
    """[2, users]: |N(u) ∩ N(v)| / √(|N(u)| |N(v)|) (2), and x_u · x_v / (‖x_u‖ ‖x_v‖) (3)."""
    both = np.zeros((2, len(sizes)), np.float32)
    shared, cosines = both[0], both[1]
    for item in items:
        theirs = raters[offsets[item] : offsets[item + 1]]
        for k in range(len(theirs)):
            shared[np.uint32(theirs[k])] += np.float32(
                1
            )  # an unsigned index skips numba's test for negatives
    for user in range(len(sizes)):
        shared[user] /= np.sqrt(np.float32(len(items)) * sizes[user])
    square = np.float32(1e-20)
    for value in centred:
        square += value * value
    for k in range(len(centred)):
        unit = centred[k] / np.sqrt(square)
        for user in range(len(sizes)):
            cosines[user] += unit * unit_vectors[k, user]
    return both


@kernel()
def _weighted_deviations(
    targets: Ints,
    rankings: Floats,
    weights: Floats,
    count: int,
    damping: float,
    offsets: Ints,
    raters: Ints,
    deviations: Floats,
) -> Floats:
    found = np.zeros(len(targets))
    for at, item in enumerate(targets):
        start, stop = offsets[item], offsets[item + 1]
        chosen, theirs = _neighbour_weights(raters[start:stop], rankings, weights, count), deviations[start:]
        above, below = np.float32(0), np.float32(0)
        for k in range(len(chosen)):
            above += chosen[k] * theirs[k]
            below += chosen[k]
        if below > 0:
            found[at] = above / (below + damping)
    return found


@kernel()
def _neighbour_weights(raters: Ints, rankings: Floats, weights: Floats, count: int) -> Floats:
    """A_uv for each rater in the top `count` of any ranking, and 0 for the rest. Ties go to the first."""
    chosen, values = np.zeros(len(raters), np.float32), np.empty(len(raters), np.float32)
    close = np.empty(len(raters), np.uint32)
    for order in range(len(rankings)):
        for k in range(len(raters)):
            values[k] = rankings[order, np.uint32(raters[k])]
        low, high, places_left = _cut(values, count)
        found = 0
        for k in range(len(raters)):  # without a branch, which would often be mispredicted
            close[found] = k
            found += values[k] > low
        for k in close[:found]:
            if values[k] > high or places_left:
                places_left -= values[k] <= high
                chosen[k] = max(weights[raters[k]], 0)
    return chosen


@kernel()
def _cut(values: Floats, count: int) -> tuple[np.float32, np.float32, int]:
    """The top `count` are the values over `high`, and so many more of those tied just over `low`.

    Similarities lie in (−1, 1], and counting vectorises, so bisection is quicker than a heap or a partition.
    """
    low, high, over_high = np.float32(-1), np.float32(2), 0
    for _ in range(BISECTIONS if len(values) > count else 0):
        middle, over = (low + high) * np.float32(0.5), np.float32(0)
        for k in range(len(values)):
            over += np.float32(1) if values[k] > middle else np.float32(0)
        if over == count:
            return middle, middle, 0
        if over > count:
            low = middle
        else:
            high, over_high = middle, int(over)
    return low, high, count - over_high
