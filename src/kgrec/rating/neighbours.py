"""User-based collaborative filtering: equations 2 to 4 of KG-LSTM-UserCF.

One user is compared with an item's raters when they ask, so there is no users × users matrix.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kgrec.kernels.arrays import Array, Floats, Ints, Ragged
from kgrec.kernels.compiling import kernel
from kgrec.kernels.intrinsics import ones

from .raters import Raters

BISECTIONS = 30
NO_BIT = -1
BIT_SHARE = 1 / 32  # an item that this share of the users rated is no larger as bits than as a list


class Similarities(NamedTuple):
    """How like one user each stored user is."""

    rankings: Floats  # [orders, users]; an item's neighbours are the union of each order's top N
    weights: Floats  # [users] A_uv


class StoredUsers(NamedTuple):
    """The users of training. Each item's raters lie between two `offsets`."""

    offsets: Ints
    raters: Ints
    deviations: Floats
    item_bits: Ints  # [items] each popular item's place among the bits, and NO_BIT for the others
    bits: Ints  # [users, words] the popular items that each has rated
    sizes: Floats  # [users] |N(v)|
    centre: Floats
    vectors: Floats  # [users, hidden], centred and of unit length


class Neighbours:
    def __init__(self, arrays: Mapping[str, Array], count: int, similarity: str, damping: float) -> None:
        offsets, raters, sizes = arrays["rater_offsets"], arrays["raters"], arrays["user_sizes"]
        item_bits, bits = _as_bits(offsets, raters, len(sizes))
        self._stored = StoredUsers(
            offsets,
            raters,
            arrays["rater_deviations"],
            item_bits,
            bits,
            sizes,
            arrays["user_centre"],
            arrays["user_vectors"],
        )
        self._ratings = arrays["rater_ratings"]
        self._count, self._by_product, self._damping = count, similarity == "product", float(damping)

    def deviations(self, raters: Raters, vectors: Floats, targets: Ragged) -> Floats:
        """Return for each target Σ_v A_uv (R_vi − mean_v) / Σ_v A_uv (4), or 0 with no neighbour."""
        return _deviations(
            self._stored, raters, vectors, targets, self._by_product, self._count, self._damping
        )

    def similarities(self, items: Ints, vector: Floats, stored_row: int) -> Similarities:
        """Compare everyone with whoever rated `items` and has this vector.

        Their stored copy is never a neighbour.
        """
        everyone = np.arange(len(self._stored.sizes), dtype=np.int32)
        return Similarities(
            *_similarities(self._stored, items, vector, stored_row, self._by_product, everyone)
        )

    def of(self, similarities: Similarities, item: int) -> tuple[Ints, Floats, Floats]:
        """Return the neighbours behind one prediction, closest first: their rows, weights and ratings."""
        span = slice(self._stored.offsets[item], self._stored.offsets[item + 1])
        raters = self._stored.raters[span]
        places = _nearest(raters, similarities.rankings, self._count)
        weights = similarities.weights[raters[places]]
        order = np.lexsort((places, -weights))[: np.count_nonzero(weights > 0)]
        return raters[places[order]], weights[order], self._ratings[span][places[order]]


@kernel()
def _deviations(
    stored: StoredUsers,
    raters: Raters,
    vectors: Floats,
    targets: Ragged,
    by_product: bool,
    count: int,
    damping: float,
) -> Floats:
    found, offsets, deviations = np.zeros(len(targets.rows)), stored.offsets, stored.deviations
    for user in range(len(vectors)):
        if targets.offsets[user] == targets.offsets[user + 1]:
            continue
        items = raters.items[raters.offsets[user] : raters.offsets[user + 1]]
        others = _raters_of(stored, targets.rows[targets.offsets[user] : targets.offsets[user + 1]])
        rankings, weights = _similarities(
            stored, items, vectors[user], raters.stored_rows[user], by_product, others
        )
        for at in range(targets.offsets[user], targets.offsets[user + 1]):
            start, stop = offsets[targets.rows[at]], offsets[targets.rows[at] + 1]
            theirs, above, below = stored.raters[start:stop], np.float32(0), np.float32(0)
            for place in _nearest(theirs, rankings, count):
                weight = max(weights[np.uint32(theirs[place])], np.float32(0))
                above += weight * deviations[start + place]
                below += weight
            if below > 0:
                found[at] = above / (below + damping)
    return found


@kernel()
def _raters_of(stored: StoredUsers, targets: Ints) -> Ints:
    """Return the targets' raters, perhaps repeated, or everyone if that is fewer."""
    offsets, users, count = stored.offsets, np.empty(len(stored.sizes), np.int32), 0
    if (offsets[targets + 1] - offsets[targets]).sum() >= len(users):
        return np.arange(len(users), dtype=np.int32)
    for item in targets:
        for at in range(offsets[item], offsets[item + 1]):
            users[count], count = stored.raters[at], count + 1
    return users[:count]


@kernel()
def _similarities(
    stored: StoredUsers, items: Ints, vector: Floats, row: int, by_product: bool, users: Ints
) -> tuple[Floats, Floats]:
    """Compare one user with `users` alone.

    The measures are |N(u) ∩ N(v)| / √(|N(u)| |N(v)|) (2) and x_u · x_v / (‖x_u‖ ‖x_v‖) (3).
    """
    bits, sizes, others = stored.bits, stored.sizes, stored.vectors
    own_bits, shared = _split_by_popularity(stored, items)
    both, weights = np.empty((2, len(sizes)), np.float32), np.empty((1, len(sizes)), np.float32)
    unit = vector - stored.centre
    unit /= np.sqrt(np.float32(1e-20) + (unit * unit).sum())
    for user in users.view(np.uint32):
        count, cosine = np.int64(shared[user]), np.float32(0)
        for word in range(len(own_bits)):
            count += ones(own_bits[word] & bits[user, word])
        for k in range(len(unit)):
            cosine += unit[k] * others[user, k]
        overlap = np.float32(count) / np.sqrt(np.float32(len(items)) * sizes[user])
        if user == row:
            overlap = cosine = np.float32(-1)
        both[0, user], both[1, user], cosine = overlap, cosine, max(cosine, np.float32(0))
        weights[0, user] = cosine * cosine * overlap if by_product else max(overlap, cosine)
    return weights if by_product else both, weights[0]


@kernel()
def _split_by_popularity(stored: StoredUsers, items: Ints) -> tuple[Ints, Ints]:
    """Return the popular items as bits, and how many of the others each stored user has rated."""
    offsets, raters = stored.offsets, stored.raters
    own_bits, shared = np.zeros(stored.bits.shape[1], np.int64), np.zeros(len(stored.sizes), np.int32)
    for item in items:
        bit = stored.item_bits[item]
        if bit != NO_BIT:
            own_bits[bit >> 6] |= 1 << (bit & 63)
        else:
            for at in range(np.uint64(offsets[item]), np.uint64(offsets[item + 1])):
                shared[np.uint32(raters[at])] += 1  # an unsigned index skips numba's test for negatives
    return own_bits, shared


@kernel()
def _as_bits(offsets: Ints, raters: Ints, users: int) -> tuple[Ints, Ints]:
    popular = np.flatnonzero(offsets[1:] - offsets[:-1] > BIT_SHARE * users)
    item_bits, bits = np.full(len(offsets) - 1, NO_BIT), np.zeros((users, -(len(popular) // -64)), np.int64)
    for bit, item in enumerate(popular):
        item_bits[item] = bit
        for user in raters[offsets[item] : offsets[item + 1]]:
            bits[user, bit >> 6] |= 1 << (bit & 63)
    return item_bits, bits


@kernel()
def _nearest(raters: Ints, rankings: Floats, count: int) -> Array:
    """Return the places of the raters who are in the top `count` of any ranking. Ties go to the first."""
    places, values = np.empty(len(raters) + 1, np.uint32), np.empty(len(raters), np.float32)
    chosen = np.zeros(len(raters), np.bool_)
    for order in range(len(rankings)):
        for k in range(len(raters)):
            values[k] = rankings[order, np.uint32(raters[k])]
        low, high, places_left = _threshold(values, count)
        for k in range(len(raters)):
            chosen[k] |= values[k] > high
        for k in range(len(raters) if places_left else 0):
            if low < values[k] <= high and places_left:
                chosen[k], places_left = True, places_left - 1
    found = 0
    for k in range(len(raters)):  # without a branch, which would often be mispredicted
        places[found] = k
        found += chosen[k]
    return places[:found]


@kernel()
def _threshold(values: Floats, count: int) -> tuple[np.float32, np.float32, int]:
    """The top `count` are the values over `high`, and so many more of those tied just over `low`.

    Similarities lie in (−1, 1], and counting vectorises, so bisection is quicker than a heap or a partition.
    """
    low, high, over_high = np.float32(-1), np.float32(2), 0
    if len(values) <= count:
        return low, low, 0
    for _ in range(BISECTIONS):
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
