"""The arithmetic of the default model's signals. Serial, and free of the interpreter lock."""

import numpy as np

from ...arrays import Floats, Ints, kernel

# A history is read four ways: as it is, with a half-life of 15 items, with one of 3, and by centred rating.
READINGS = 4
HALF_LIVES = (15.0, 3.0)
# Three item-item matrices, stacked in one CSR: EASE, cosine neighbours and transitions.
MATRICES = 3
TRANSITIONS, TRANSITION_REACH = 2, 60  # only the latest items lead anywhere


@kernel()
def readings_of(weights: Floats, places: Floats) -> Floats:
    """[items, READINGS]."""
    readings = np.zeros((len(weights), READINGS), np.float32)
    rated = places[~np.isnan(places)]
    usual = (rated.sum() + 0.6) / (len(rated) + 1)
    slow, fast = 1.0, 1.0
    for j in range(len(weights) - 1, -1, -1):
        readings[j, 0], readings[j, 1], readings[j, 2] = weights[j], weights[j] * slow, weights[j] * fast
        readings[j, 3] = 0 if np.isnan(places[j]) else places[j] - usual
        slow, fast = slow * 0.5 ** (1 / HALF_LIVES[0]), fast * 0.5 ** (1 / HALF_LIVES[1])
        slow, fast = slow * (slow > 1e-6), fast * (fast > 1e-6)  # denormal numbers are slow
    return readings


@kernel()
def spread(
    offsets: Ints, columns: Ints, values: Floats, items: Ints, readings: Floats, blend: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each reading times each matrix.

    Returns the totals [MATRICES, catalogue, READINGS], the scales [MATRICES, READINGS] that bring each
    to a root mean square of one, and the blend of the scaled totals [catalogue].
    """
    count = (len(offsets) - 1) // MATRICES
    totals = np.zeros((MATRICES, count, READINGS), np.float32)
    scales, blended = np.zeros((MATRICES, READINGS), np.float32), np.zeros(count, np.float32)
    for matrix in range(MATRICES):
        total = totals[matrix]
        for j in range(max(0, len(items) - TRANSITION_REACH) if matrix == TRANSITIONS else 0, len(items)):
            row = matrix * count + items[j]
            r0, r1, r2, r3 = readings[j, 0], readings[j, 1], readings[j, 2], readings[j, 3]
            for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                to, value = np.uint32(columns[entry]), values[entry]  # unsigned, so never checked for sign
                total[to, 0] += r0 * value
                total[to, 1] += r1 * value
                total[to, 2] += r2 * value
                total[to, 3] += r3 * value
        s0 = s1 = s2 = s3 = np.float32(1e-12)
        for i in range(count):
            s0, s1 = s0 + total[i, 0] * total[i, 0], s1 + total[i, 1] * total[i, 1]
            s2, s3 = s2 + total[i, 2] * total[i, 2], s3 + total[i, 3] * total[i, 3]
        scales[matrix] = np.sqrt(count / np.array([s0, s1, s2, s3]))
        b0, b1, b2, b3 = blend[matrix] * scales[matrix]
        for i in range(count):
            blended[i] += b0 * total[i, 0] + b1 * total[i, 1] + b2 * total[i, 2] + b3 * total[i, 3]
    return totals, scales, blended


@kernel()
def joined_candidates(retrieved: Ints, blended: Floats, hidden: Ints, count: int) -> Ints:
    """The retrieved rows, and the best `count` others by the sparse matrices."""
    open_scores = blended.copy()
    open_scores[hidden] = 0
    open_scores[retrieved] = 0
    rows = np.flatnonzero(open_scores > 0).astype(np.int32)
    if len(rows) > count:
        scores = open_scores[rows]
        rows = rows[scores >= np.partition(scores, len(rows) - count)[len(rows) - count]][: 2 * count]
    return np.concatenate((retrieved, rows))


@kernel()
def fact_overlap(
    offsets: Ints, facts: Ints, idf: Floats, items: Ints, readings: Floats, verdicts: Floats, rows: Ints
) -> Floats:
    """For each row, over its facts: the history's weight, its recent weight, and the aversion.

    The aversion is from 0 to 1, and above 0 if the facts are those of more disliked items than liked ones.
    """
    tally = np.zeros((len(idf), 4), np.float32)
    for j, item in enumerate(items):
        sign = verdicts[j]
        for fact in facts[offsets[item] : offsets[item + 1]]:
            tally[fact, 0] += readings[j, 0]
            tally[fact, 1] += readings[j, 2]
            tally[fact, 2] += sign
            tally[fact, 3] += abs(sign)
    overlap = np.zeros((len(rows), 3), np.float32)
    for position, row in enumerate(rows):
        whole = recent = net = evidence = size = np.float32(0)
        for fact in facts[offsets[row] : offsets[row + 1]]:
            weight = idf[fact] * idf[fact]
            whole, recent, size = (
                whole + weight * tally[fact, 0],
                recent + weight * tally[fact, 1],
                size + weight,
            )
            net, evidence = net + weight * tally[fact, 2], evidence + weight * tally[fact, 3]
        if evidence > 0:
            overlap[position, 0] = np.arcsinh(whole / np.sqrt(size * len(items)))
            overlap[position, 1] = np.arcsinh(recent / np.sqrt(size))
            overlap[position, 2] = np.maximum(-net, 0) / evidence
    return overlap


@kernel()
def contributions(
    offsets: Ints, columns: Ints, values: Floats, items: Ints, readings: Floats, rows: Ints, slopes: Floats
) -> Floats:
    """What each item adds to each row, [items, rows], given ∂score/∂totals [rows, MATRICES, READINGS]."""
    count = (len(offsets) - 1) // MATRICES
    positions = np.zeros(count, np.int16)
    positions[rows] = np.arange(1, len(rows) + 1)
    added = np.zeros((len(items), len(rows)), np.float32)
    for matrix in range(MATRICES):
        for j in range(max(0, len(items) - TRANSITION_REACH) if matrix == TRANSITIONS else 0, len(items)):
            row = matrix * count + items[j]
            for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                position = positions[np.uint32(columns[entry])]
                if position > 0:
                    for reading in range(READINGS):
                        slope = slopes[position - 1, matrix, reading]
                        added[j, position - 1] += values[entry] * readings[j, reading] * slope
    return added
