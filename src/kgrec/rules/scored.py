"""Items with scores, and the one order that they go in: the highest first, and ties by a fixed key."""

from typing import NamedTuple, Self

import numpy as np

from kgrec.kernels.arrays import Floats, Ints, Mask
from kgrec.kernels.compiling import kernel


class Scored(NamedTuple):
    rows: Ints
    scores: Floats

    def at(self, which: slice | Ints | Mask | list[int]) -> Self:
        return type(self)(self.rows[which], self.scores[which])

    def rounded_scores(self) -> list[float]:
        return [round(score * 1e6) / 1e6 for score in self.scores.tolist()]

    def then(self, later: Self) -> Self:
        """Followed by a lower tier, whose scores are moved down if they would rise above this one's."""
        scores = later.scores
        if len(self.scores) and len(scores):
            scores = np.minimum(scores - max(scores[0] - self.scores[-1], 0), self.scores[-1])
        return type(self)(np.concatenate([self.rows, later.rows]), np.concatenate([self.scores, scores]))


NOTHING = Scored(np.empty(0, np.int32), np.empty(0, np.float32))


def best(items: Scored, count: int, tie_order: Ints | None = None) -> Scored:
    """The highest scores first. Ties go by `tie_order` of the row, or else by the row."""
    ties = items.rows if tie_order is None else tie_order.take(items.rows)
    keys = _sort_keys(np.array(items.scores, np.float32), np.array(ties, np.int32))
    if count < len(keys) // 4:
        chosen = np.argpartition(keys, count)[:count]
        return items.at(chosen[np.argsort(keys[chosen])])
    return items.at(keys.argsort()[:count])


@kernel()
def places_among_few(scores: Floats, ties: Ints) -> Ints:
    """Where `best` would put each, for kernels. Up to a few hundred, counting is quicker than sorting."""
    keys, places = _sort_keys(scores, ties), np.empty(len(scores), np.int32)
    for at, key in enumerate(keys):
        place = 0
        for other in range(len(keys)):
            place += keys[other] < key
        places[at] = place
    return places


@kernel()
def best_unordered(scores: Floats, rows: Ints, count: int) -> Ints:
    """The rows that `best` would give, for kernels. It halves the range of keys until the cut is found."""
    if len(rows) <= count:
        return rows
    keys = _sort_keys(scores, rows)
    low, high = keys.min(), keys.max()
    while True:
        cut, within = (low >> 1) + (high >> 1) + (low & high & 1), 0
        for at in range(len(keys)):
            within += keys[at] <= cut
        if within == count or low >= high:
            break
        low, high = (cut + 1, high) if within < count else (low, cut)
    chosen, size = np.empty(len(rows), np.int32), 0
    for at, key in enumerate(keys):
        chosen[size] = rows[at]
        size += key <= cut
    return chosen[:count]


@kernel()
def _sort_keys(scores: Floats, ties: Ints) -> Ints:
    """A float's bits are a sign and a magnitude, which sorts as the float's does."""
    keys = np.empty(len(ties), np.int64)
    for position, bits in enumerate(scores.view(np.int32)):
        rising = -(bits & 0x7FFFFFFF) if bits < 0 else bits
        keys[position] = np.int64(-rising) << 32 | ties[position]
    return keys
