"""Turns a model's order into a page.

Each rule maps one order to another, and an order is a function that gives its first n items. No order
depends on n, so pages never repeat or skip an item.
"""

import math
from collections.abc import Callable

import numpy as np

from kgrec.kernels.arrays import Floats, Ints

from .scored import Scored

DIVERSITY_WINDOW = 100


Order = Callable[[int], Scored]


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
            leaders: dict[str | int, int] = {}
            for position, row in enumerate(items.rows.tolist()):
                leaders.setdefault(group_of(row) or row, position)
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
