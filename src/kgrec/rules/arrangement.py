"""Turns a model's order into a page.

Each rule maps one order to another, and an order is a function that gives its first n items. No order
depends on n, so pages never repeat or skip an item.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Floats, Ints, Mask, kernel

DIVERSITY_WINDOW = 100


class Scored(NamedTuple):
    rows: Ints
    scores: Floats

    def at(self, which: slice | Ints | Mask | list[int]) -> Self:
        return type(self)(self.rows[which], self.scores[which])

    def rounded_scores(self) -> list[float]:
        rounded: list[float] = self.scores.astype(np.float64).round(6).tolist()
        return rounded

    def then(self, later: Self) -> Self:
        """Followed by a lower tier, whose scores are moved down if they would rise above this one's."""
        scores = later.scores
        if len(self.scores) and len(scores):
            scores = np.minimum(scores - max(scores[0] - self.scores[-1], 0), self.scores[-1])
        return type(self)(np.concatenate([self.rows, later.rows]), np.concatenate([self.scores, scores]))


Order = Callable[[int], Scored]
NOTHING = Scored(np.empty(0, np.int32), np.empty(0, np.float32))


def best(items: Scored, count: int, tie_order: Ints | None = None) -> Scored:
    """The highest scores first. Ties go by `tie_order` of the row, or else by the row."""
    ties = items.rows if tie_order is None else tie_order.take(items.rows)
    keys = _sort_keys(np.array(items.scores, np.float32), ties.astype(np.int64))
    if count < len(keys) // 4:
        chosen = np.argpartition(keys, count)[:count]
        return items.at(chosen[np.argsort(keys[chosen])])
    return items.at(keys.argsort()[:count])


@kernel()
def _sort_keys(scores: Floats, ties: Ints) -> Ints:
    """Overwrites `ties`. A float's bits are a sign and a magnitude, which sorts as the float's does."""
    for position, bits in enumerate(scores.view(np.int32)):
        rising = -(bits & 0x7FFFFFFF) if bits < 0 else bits
        ties[position] |= np.int64(-rising) << 32
    return ties


def boosted(order: Order, factors: Floats) -> Order:
    """Each item moves to its position divided by its factor."""
    reach = float(factors.max(initial=1) / factors.min(initial=1))

    def first(count: int) -> Scored:
        items = order(math.ceil(min(count * reach, len(factors))))
        positions = np.arange(1, len(items.rows) + 1) / factors[items.rows]
        return items.at(np.argsort(positions, kind="stable")[:count])

    return first


def one_per_group(order: Order, group_of: Callable[[int], str | None]) -> Order:
    def first(count: int) -> Scored:
        asked = count
        while True:
            items = order(asked)
            rows = items.rows.tolist()
            if not any(groups := list(map(group_of, rows))):
                return items.at(slice(count))
            leaders: dict[str | int, int] = {}
            for position, (row, group) in enumerate(zip(rows, groups, strict=True)):
                leaders.setdefault(group or row, position)
            if len(leaders) >= count or len(items.rows) < asked:
                return items.at(list(leaders.values())[:count])
            asked *= 4

    return first


def diversified(order: Order, diversity: float, similarity_of: Callable[[Ints], Floats]) -> Order:
    """Maximal marginal relevance (Carbonell and Goldstein, 1998) among the first hundred items."""

    def first(count: int) -> Scored:
        items = order(max(count, DIVERSITY_WINDOW))
        window = min(len(items.rows), DIVERSITY_WINDOW)
        similarity = similarity_of(items.rows[:window])
        relevance = (1 - diversity) * (1 - np.arange(window) / DIVERSITY_WINDOW)
        closest, picked = np.zeros(window), []
        for _ in range(min(count, window)):
            picked.append(pick := int(np.argmax(relevance - diversity * closest)))
            relevance[pick] = -np.inf
            closest = np.maximum(closest, similarity[pick])
        return items.at([*picked, *range(window, min(count, len(items.rows)))])

    return first
