"""Finds the best items for many queries at once, in a FAISS index.

A GPU index ignores selectors, so hidden rows are left out by asking for more, and filtering.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from kgrec.kernels.arrays import Floats, Ints, Ragged
from kgrec.kernels.compiling import kernel
from kgrec.rules.scored import best_unordered

# The positions of some queries, and the offsets of their scores and rows, which are in no order.
Found = tuple[Ints, Ints, Floats, Ints]


class Index(Protocol):
    def search(self, queries: Floats, count: int) -> tuple[Floats, Ints]:
        """Return scores and rows, [queries, count], padded with row −1."""

    def range_search(self, queries: Floats, counts: Ints) -> Iterator[Found]:
        """Yield all that scores above some bar, for those queries for which that is quicker."""


def retrieve(index: Index, queries: Floats, hidden: Ragged, count: int) -> Ints:
    """Return each query's best unhidden rows in no order, [queries, count], padded with −1."""
    best, depths = np.full((len(queries), count), -1, np.int32), count + np.diff(hidden.offsets)
    for found in index.range_search(queries, depths):
        _keep_best_visible(*found, hidden, best)
    if (is_short := best[:, -1] < 0).any():
        # One search serves queries that need a like depth, so a long history does not slow the short ones.
        classes = np.frexp(depths)[1]
        for depth_class in set(classes[is_short].tolist()):
            positions = np.flatnonzero(is_short & (classes == depth_class))
            scores, rows = index.search(queries[positions], int(depths[positions].max()))
            offsets = np.arange(len(positions) + 1) * rows.shape[1]
            _keep_best_visible(positions, offsets, scores.ravel(), rows.ravel(), hidden, best)
    return best


def retrieve_one(index: Index, query: Floats, hidden: Ints, count: int) -> Ints:
    (rows,) = retrieve(index, query[None].astype(np.float32), Ragged.of_arrays([hidden]), count)
    return rows[rows >= 0]


@kernel()
def _keep_best_visible(
    positions: Ints, offsets: Ints, scores: Floats, rows: Ints, hidden: Ragged, best: Ints
) -> None:
    highest = 0
    for row in rows:
        highest = max(highest, row)
    is_hidden = np.zeros(highest + 2, np.bool_)
    for number, position in enumerate(positions):
        own = hidden.rows[hidden.offsets[position] : hidden.offsets[position + 1]]
        for row in own:
            is_hidden[min(row, highest + 1)] = True
        is_hidden[-1], most = True, offsets[number + 1] - offsets[number]
        visible, their_scores, size = np.empty(most, np.int32), np.empty(most, np.float32), 0
        for at in range(offsets[number], offsets[number + 1]):
            visible[size], their_scores[size] = rows[at], scores[at]
            size += not is_hidden[rows[at]]
        for at, row in enumerate(best_unordered(their_scores[:size], visible[:size], best.shape[1])):
            best[position, at] = row
        for row in own:
            is_hidden[min(row, highest + 1)] = False
