"""The best items for many queries at once, from a FAISS index."""

from collections.abc import Sequence
from itertools import groupby
from typing import Protocol

import numpy as np

from ..arrays import Floats, Ints, kernel


class Index(Protocol):
    def search(self, queries: Floats, count: int) -> tuple[Floats, Ints]: ...


def retrieve(index: Index, queries: Sequence[Floats], hidden: Sequence[Ints], count: int) -> list[Ints]:
    """For each query, its best `count` rows that are not hidden from it."""
    found = [np.empty(0, np.int32)] * len(queries)

    # One search serves queries that need a like depth, so a long history does not slow the short ones.
    def depth_class(position: int) -> int:
        return (count + len(hidden[position])).bit_length()

    for _, group in groupby(sorted(range(len(queries)), key=depth_class), depth_class):
        positions = list(group)
        depth = count + max(len(hidden[position]) for position in positions)
        _, results = index.search(np.array([queries[position] for position in positions]), depth)
        for position, rows in zip(positions, results, strict=True):
            found[position] = _first_visible(rows, hidden[position], count)
    return found


@kernel()
def _first_visible(rows: Ints, hidden: Ints, count: int) -> Ints:
    is_hidden = np.zeros(rows.max() + 2, np.bool_)
    is_hidden[-1] = True  # FAISS pads a short result with −1
    for row in hidden:
        if row < len(is_hidden):
            is_hidden[row] = True
    return rows[~is_hidden[rows]][:count].astype(np.int32)
