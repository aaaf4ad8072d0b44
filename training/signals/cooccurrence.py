"""Sparse item-item matrices from what occurs together. Row i holds what item i says about other items."""

import numpy as np
import scipy.sparse as sp
from numba import prange

from kgrec.bundle.format import Part
from kgrec.kernels.arrays import Array, Floats, Ints, offsets_of, rows_of
from kgrec.kernels.compiling import kernel

KEPT = 100
SHRINK = 10
FARTHEST = 500  # items apart in one history, which bounds the cost of a very long one
PIECES = 64
UNORDERED: tuple[Floats, Ints] = np.empty(0), np.empty((0, 2), np.int32)


def matrix_part(matrix: sp.csr_array) -> Part:
    offsets, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
    return Part({"offsets": offsets, "columns": columns, "values": matrix.data.astype(np.float32)})


def cosines(offsets: Ints, items: Ints, signs: Array, count: int) -> sp.csr_array:
    """Return the shrunk cosine of items over the groups that they are in."""
    norms = np.sqrt(np.bincount(items, minlength=count))
    return strongest_pairs(offsets, items, signs, norms, norms)


def strongest_pairs(
    offsets: Ints,
    items: Ints,
    signs: Array,
    row_norms: Floats,
    column_norms: Floats,
    sequence: tuple[Floats, Ints] | None = None,
) -> sp.csr_array:
    """Keep each row's largest Σ weight · sign · sign / (row norm · column norm + shrink).

    A pair in one group weighs 1. With `sequence`, a window and each entry's visit, it weighs the window at
    the distance between the two, averaged over every order that their visits' items could have come in.
    """
    window, visits = sequence or UNORDERED
    count = len(row_norms)
    by_item, item_offsets = np.argsort(items, kind="stable"), offsets_of(np.bincount(items, minlength=count))
    entries = offsets, rows_of(offsets), items, by_item, item_offsets, signs.astype(np.float32)
    columns, values = _strongest(*entries, window.cumsum().cumsum(), visits, row_norms, column_norms)
    found = values > 1e-9
    return sp.csr_array((values[found], columns[found], offsets_of(found.sum(axis=1))), (count, count))


@kernel(inline=True)
def _summed_twice(sums: Floats, distance: int) -> float:
    """Return Σ window[d] × (distance − d) over every d below the distance."""
    at, last = distance - 1 + len(sums) // 2, len(sums) - 1
    return 0.0 if at < 0 else sums[min(at, last)] + max(at - last, 0) * (sums[last] - sums[last - 1])


@kernel(inline=True)
def _mean_weight(sums: Floats, visits: Ints, here: int, there: int) -> float:
    start, stop, other_start, other_stop = (
        visits[here, 0],
        visits[here, 1],
        visits[there, 0],
        visits[there, 1],
    )
    total = _summed_twice(sums, other_stop - start) - _summed_twice(sums, other_start - start)
    total -= _summed_twice(sums, other_stop - stop) - _summed_twice(sums, other_start - stop)
    return total / max((stop - start) * (other_stop - other_start - (start == other_start)), 1)


@kernel(parallel=True)
def _strongest(
    offsets: Ints,
    owners: Ints,
    items: Ints,
    by_item: Ints,
    item_offsets: Ints,
    signs: Floats,
    sums: Floats,
    visits: Ints,
    row_norms: Floats,
    column_norms: Floats,
) -> tuple[Ints, Floats]:
    count, reach = len(row_norms), len(sums) // 2
    columns, values = np.zeros((count, KEPT), np.int32), np.zeros((count, KEPT), np.float32)
    for piece in prange(PIECES):
        totals, touched = np.zeros(count, np.float32), np.empty(count + 1, np.int32)
        is_touched = np.zeros(count, np.bool_)
        for item in range(np.int64(piece), count, PIECES):
            size = 0
            for here in by_item[item_offsets[item] : item_offsets[item + 1]]:
                first, end = offsets[owners[here]], offsets[owners[here] + 1]
                if reach:  # every visit that comes within reach of this one
                    end = first + visits[min(first + visits[here, 1] + reach, end) - 1, 1]
                    first += visits[max(first + visits[here, 0] - reach, first), 0]
                for there in range(max(first, here - FARTHEST), min(end, here + FARTHEST + 1)):
                    other, weight = items[there], _mean_weight(sums, visits, here, there) if reach else 1.0
                    totals[other] += weight * signs[here] * signs[there]
                    touched[size] = other
                    size += not is_touched[other]
                    is_touched[other] = True
            totals[item] = 0
            others = touched[:size]
            scores = totals[others] / (row_norms[item] * column_norms[others] + SHRINK)
            strongest = np.argsort(-scores, kind="mergesort")[:KEPT]
            columns[item, : len(strongest)] = others[strongest]
            values[item, : len(strongest)] = scores[strongest]
            totals[others], is_touched[others] = 0, False
    return columns, values
