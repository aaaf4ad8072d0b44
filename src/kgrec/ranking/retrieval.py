"""The best items for many queries at once, from a FAISS index.

A GPU index ignores selectors, so hidden rows are left out by asking for more, and filtering.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Protocol

import numpy as np

from kgrec.kernels.arrays import Floats, Ints, read_only
from kgrec.kernels.compiling import kernel
from kgrec.rules.scored import best_unordered

Found = tuple[int, Floats, Ints]  # a query's position, and scores and rows in no order


class Index(Protocol):
    def search(self, queries: Floats, count: int) -> tuple[Floats, Ints]:
        """Scores and rows, [queries, count], padded with row −1."""

    def roughly(self, queries: Floats, counts: Ints) -> Iterator[Found]:
        """Where that is quicker: for some of the queries, all that scores above some bar."""


def retrieve(index: Index, queries: Sequence[Floats], hidden: Sequence[Ints], count: int) -> list[Ints]:
    """For each query, its best `count` rows that are not hidden from it, in no order."""
    stacked, depths = np.array(queries, np.float32), np.array([count + len(rows) for rows in hidden])
    best = {}
    for position, scores, rows in index.roughly(stacked, depths):
        if len(visible := _best_visible(scores, rows, read_only(hidden[position]), count)) == count:
            best[position] = visible
    for position, scores, rows in _by_depth(index, stacked, depths, set(range(len(queries))) - best.keys()):
        best[position] = _best_visible(scores, rows, read_only(hidden[position]), count)
    return [best[position] for position in range(len(queries))]


def _by_depth(index: Index, queries: Floats, depths: Ints, wanted: set[int]) -> Iterator[Found]:
    """One search serves queries that need a like depth, so a long history does not slow the short ones."""

    def depth_class(position: int) -> int:
        return int(depths[position]).bit_length()

    for _, group in groupby(sorted(wanted, key=depth_class), depth_class):
        positions = list(group)
        yield from zip(
            positions, *index.search(queries[positions], int(depths[positions].max())), strict=True
        )


@kernel()
def _best_visible(scores: Floats, rows: Ints, hidden: Ints, count: int) -> Ints:
    highest = 0
    for row in rows:
        highest = max(highest, row)
    is_hidden = np.zeros(highest + 2, np.bool_)
    is_hidden[-1] = True
    for row in hidden:
        is_hidden[min(row, highest + 1)] = True
    visible, their_scores, size = np.empty(len(rows), np.int32), np.empty(len(rows), np.float32), 0
    for at, row in enumerate(rows):
        visible[size], their_scores[size] = row, scores[at]
        size += not is_hidden[row]
    return best_unordered(their_scores[:size], visible[:size], count)
