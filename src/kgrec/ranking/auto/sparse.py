"""Three item-item matrices, stacked in one CSR: EASE, cosine neighbours and transitions."""

from typing import NamedTuple

import numpy as np

from kgrec.kernels.arrays import Floats, Ints
from kgrec.kernels.compiling import kernel
from kgrec.kernels.hash_tables import AHEAD, claimed, slot_of, table
from kgrec.kernels.intrinsics import add_scaled, prefetch

from .readings import READINGS

MATRICES = 3
TRANSITIONS, TRANSITION_REACH = 2, 60  # only the latest items lead anywhere


class Matrices(NamedTuple):
    offsets: Ints
    columns: Ints
    values: Floats


class Sparse(NamedTuple):
    keys: Ints  # the item in each slot
    totals: Floats  # [MATRICES, slots, READINGS]
    scales: Floats  # [MATRICES, READINGS], which bring each to a root mean square of one over the catalogue
    blended: Floats  # [slots]


@kernel(inline=True)
def _first_heard(matrix: int, length: int) -> int:
    return max(0, length - TRANSITION_REACH) if matrix == TRANSITIONS else 0


@kernel()
def spread(matrices: Matrices, items: Ints, readings: Floats, blend: Floats) -> Sparse:
    """Each reading times each matrix."""
    offsets, columns, values = matrices
    count, entries = (len(offsets) - 1) // MATRICES, 0
    for matrix in range(MATRICES):
        for item in items[_first_heard(matrix, len(items)) :]:
            entries += offsets[matrix * count + item + 1] - offsets[matrix * count + item]
    keys = table(count, entries)
    totals = np.zeros((MATRICES, len(keys), READINGS), np.float32)
    scales, blended = np.zeros((MATRICES, READINGS), np.float32), np.zeros(len(keys), np.float32)
    for matrix in range(MATRICES):
        total = totals[matrix]
        for j in range(_first_heard(matrix, len(items)), len(items)):
            row, later = matrix * count + items[j], matrix * count + items[min(j + AHEAD, len(items) - 1)]
            prefetch(columns, offsets[later], offsets[later + 1])
            prefetch(values, offsets[later], offsets[later + 1])
            read = readings[0, j], readings[1, j], readings[2, j], readings[3, j]
            for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                add_scaled(total, claimed(keys, columns[entry], count), read, values[entry])
        s0 = s1 = s2 = s3 = np.float32(1e-12)
        for i in range(len(keys)):
            s0, s1 = s0 + total[i, 0] * total[i, 0], s1 + total[i, 1] * total[i, 1]
            s2, s3 = s2 + total[i, 2] * total[i, 2], s3 + total[i, 3] * total[i, 3]
        for reading, squares in enumerate((s0, s1, s2, s3)):
            scales[matrix, reading] = np.sqrt(count / squares)
        b0, b1 = blend[matrix, 0] * scales[matrix, 0], blend[matrix, 1] * scales[matrix, 1]
        b2, b3 = blend[matrix, 2] * scales[matrix, 2], blend[matrix, 3] * scales[matrix, 3]
        for i in range(len(keys)):
            blended[i] += b0 * total[i, 0] + b1 * total[i, 1] + b2 * total[i, 2] + b3 * total[i, 3]
    return Sparse(keys, totals, scales, blended)


@kernel()
def joined_candidates(
    retrieved: Ints, sparse: Sparse, hidden: Ints, catalogue: int, count: int
) -> tuple[Ints, Floats]:
    """The retrieved rows, and `count` or a few more of the best others, each with its sparse score."""
    keys, blended, most = sparse.keys, sparse.blended, len(retrieved) + 2 * count
    rows, scores = np.empty(most, np.int32), np.empty(most, np.float32)
    # A positive float's leading bits grade it to within 3%, which finds the cut without sorting.
    grades = np.empty(len(blended), np.int16)
    bits = blended.view(np.int32)
    for place in range(len(bits)):
        grades[place] = max(bits[place] >> 18, 0)
    for size, row in enumerate(retrieved):
        slot = slot_of(keys, row, catalogue)
        rows[size], scores[size], grades[slot] = row, blended[slot], 0
    for row in hidden:
        grades[slot_of(keys, row, catalogue)] = 0
    cut = 0
    for bit in range(12, -1, -1):
        if _at_least(grades, cut + (1 << bit)) >= count:
            cut += 1 << bit
    cut = max(cut, 1)
    above = _at_least(grades, cut + 1)
    size, room_for_ties = len(retrieved), 2 * count - above
    for place, grade in enumerate(grades):
        if grade > cut or (grade == cut and room_for_ties):
            rows[size], scores[size] = keys[place], blended[place]
            size, room_for_ties = size + 1, room_for_ties - (grade == cut)
    return rows[:size], scores[:size]


@kernel(inline=True)
def _at_least(grades: Ints, least: int) -> int:
    count, bar = np.int32(0), np.int16(least)
    for slot in range(len(grades)):
        count = np.int32(count + (grades[slot] >= bar))
    return int(count)


@kernel()
def scaled_totals(sparse: Sparse, catalogue: int, rows: Ints) -> Floats:
    """[rows, MATRICES × READINGS]."""
    (keys, totals, scales, _), found = sparse, np.empty((len(rows), MATRICES * READINGS), np.float32)
    for position, row in enumerate(rows):
        slot = slot_of(keys, row, catalogue)
        for matrix in range(MATRICES):
            for reading in range(READINGS):
                scaled = totals[matrix, slot, reading] * scales[matrix, reading]
                found[position, matrix * READINGS + reading] = scaled
    return found


@kernel()
def add_contributions(
    added: Floats, matrices: Matrices, items: Ints, readings: Floats, rows: Ints, slopes: Floats
) -> None:
    """What each item adds to each row, [rows, items], given ∂score/∂totals [rows, MATRICES, READINGS]."""
    offsets, columns, values = matrices
    count = (len(offsets) - 1) // MATRICES
    positions = np.zeros(count + 1, np.int16)  # the spare last entry takes the new items, whose row is −1
    for position, row in enumerate(rows):
        positions[row] = position + 1
    for matrix in range(MATRICES):
        for j in range(_first_heard(matrix, len(items)), len(items)):
            row, later = matrix * count + items[j], matrix * count + items[min(j + AHEAD, len(items) - 1)]
            prefetch(columns, offsets[later], offsets[later + 1])
            for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                position = positions[np.uint32(columns[entry])]
                if position > 0:
                    for reading in range(READINGS):
                        slope = slopes[position - 1, matrix, reading]
                        added[position - 1, j] += values[entry] * readings[reading, j] * slope
