"""The arithmetic of the default model's signals. Serial, and free of the interpreter lock.

Sums over items or facts are kept in tables that grow with the history, so a large catalogue costs no more.
"""

import numpy as np

from ...arrays import Floats, Ints, kernel
from ...intrinsics import add_scaled, prefetch

# A history is read four ways: as it is, with a half-life of 15 items, with one of 3, and by centred rating.
READINGS = 4
HALF_LIVES = (15.0, 3.0)
FADED = 1e-3
# Three item-item matrices, stacked in one CSR: EASE, cosine neighbours and transitions.
MATRICES = 3
TRANSITIONS, TRANSITION_REACH = 2, 60  # only the latest items lead anywhere
TELLING_IDF = 1.5
EMPTY = -1
AHEAD = 3  # rows, for prefetching


@kernel()
def _table(universe: int, entries: int) -> Ints:
    """The key in each slot: a hash table for so many entries, or every key in order if that is as small."""
    size = 16
    while size < 2 * entries:
        size *= 2
    if size < universe:
        return np.full(size, EMPTY, np.int32)
    return np.arange(universe, dtype=np.int32)


@kernel(inline=True)
def _slot(keys: Ints, key: int, universe: int) -> np.uint32:
    """Where the key is, or would go. Unsigned, so that numba does not check it for sign."""
    slot = np.uint32(key)
    if len(keys) != universe:
        slot = np.uint32((key * 2654435761 >> 16) & (len(keys) - 1))
        while (keys[slot] != key) & (keys[slot] != EMPTY):
            slot = np.uint32((slot + 1) & (len(keys) - 1))
    return slot


@kernel(inline=True)
def _claimed(keys: Ints, key: int, universe: int) -> np.uint32:
    slot = _slot(keys, key, universe)
    if len(keys) != universe:
        keys[slot] = key
    return slot


@kernel(inline=True)
def _first_heard(matrix: int, length: int) -> int:
    return max(0, length - TRANSITION_REACH) if matrix == TRANSITIONS else 0


@kernel()
def readings_of(weights: Floats, places: Floats) -> Floats:
    """[READINGS, items]."""
    readings = np.zeros((READINGS, len(weights)), np.float32)
    total, rated = 0.6, 1
    for place in places:
        if not np.isnan(place):
            total, rated = total + place, rated + 1
    slow, fast = 1.0, 1.0
    for j in range(len(weights) - 1, -1, -1):
        readings[0, j], readings[1, j], readings[2, j] = weights[j], weights[j] * slow, weights[j] * fast
        readings[3, j] = 0 if np.isnan(places[j]) else places[j] - total / rated
        slow, fast = slow * 0.5 ** (1 / HALF_LIVES[0]), fast * 0.5 ** (1 / HALF_LIVES[1])
        slow, fast = slow * (slow > FADED), fast * (fast > FADED)
    return readings


@kernel()
def spread(
    offsets: Ints, columns: Ints, values: Floats, items: Ints, readings: Floats, blend: Floats
) -> tuple[Ints, Floats, Floats, Floats]:
    """Each reading times each matrix.

    Returns the item in each slot, the totals [MATRICES, slots, READINGS], the scales [MATRICES, READINGS]
    that bring each to a root mean square of one over the catalogue, and the blend of those [slots].
    """
    count, entries = (len(offsets) - 1) // MATRICES, 0
    for matrix in range(MATRICES):
        for item in items[_first_heard(matrix, len(items)) :]:
            entries += offsets[matrix * count + item + 1] - offsets[matrix * count + item]
    keys = _table(count, entries)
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
                add_scaled(total, _claimed(keys, columns[entry], count), read, values[entry])
        s0 = s1 = s2 = s3 = np.float32(1e-12)
        for i in range(len(keys)):
            s0, s1 = s0 + total[i, 0] * total[i, 0], s1 + total[i, 1] * total[i, 1]
            s2, s3 = s2 + total[i, 2] * total[i, 2], s3 + total[i, 3] * total[i, 3]
        for reading, squares in enumerate((s0, s1, s2, s3)):
            scales[matrix, reading] = np.sqrt(count / squares)
        b0, b1, b2, b3 = blend[matrix] * scales[matrix]
        for i in range(len(keys)):
            blended[i] += b0 * total[i, 0] + b1 * total[i, 1] + b2 * total[i, 2] + b3 * total[i, 3]
    return keys, totals, scales, blended


@kernel()
def joined_candidates(
    retrieved: Ints, keys: Ints, blended: Floats, hidden: Ints, catalogue: int, count: int
) -> tuple[Ints, Floats]:
    """The retrieved rows, and `count` or a few more of the best others, each with its sparse score."""
    rows, scores = (
        np.empty(len(retrieved) + 2 * count, np.int32),
        np.empty(len(retrieved) + 2 * count, np.float32),
    )
    # A positive float's leading bits grade it to within 3%, which finds the cut without sorting.
    grades = np.maximum(blended.view(np.int32) >> 18, 0)
    for size, row in enumerate(retrieved):
        slot = _slot(keys, row, catalogue)
        rows[size], scores[size], grades[slot] = row, blended[slot], 0
    for row in hidden:
        grades[_slot(keys, row, catalogue)] = 0
    having = np.zeros(1 << 13, np.int32)
    for grade in grades:
        having[np.uint32(grade)] += 1
    cut, above = max(grades.max(), 1), 0
    while cut > 1 and above + having[cut] < count:
        cut, above = cut - 1, above + having[cut]
    size, room_for_ties = len(retrieved), 2 * count - above
    for place, grade in enumerate(grades):
        if grade > cut or (grade == cut and room_for_ties):
            rows[size], scores[size] = keys[place], blended[place]
            size, room_for_ties = size + 1, room_for_ties - (grade == cut)
    return rows[:size], scores[:size]


@kernel()
def scaled_totals(keys: Ints, totals: Floats, scales: Floats, catalogue: int, rows: Ints) -> Floats:
    """[rows, MATRICES × READINGS]."""
    found = np.empty((len(rows), MATRICES * READINGS), np.float32)
    for position, row in enumerate(rows):
        slot = _slot(keys, row, catalogue)
        for matrix in range(MATRICES):
            for reading in range(READINGS):
                scaled = totals[matrix, slot, reading] * scales[matrix, reading]
                found[position, matrix * READINGS + reading] = scaled
    return found


@kernel()
def fact_overlap(
    offsets: Ints, facts: Ints, idf: Floats, items: Ints, readings: Floats, verdicts: Floats, rows: Ints
) -> Floats:
    """For each row, over its facts: the history's weight, its recent weight, and the aversion.

    The aversion is from 0 to 1: how far dislikes outweigh likes among the items that share the row's facts,
    or, by more than chance, among those that share any one telling fact.
    """
    entries = 0
    for item in items:
        entries += offsets[item + 1] - offsets[item]
    keys = _table(len(idf), entries)
    tally = np.zeros((len(keys), 4), np.float32)
    # A harsh rater's low rating is their usual one.
    harshness = np.float32(min(verdicts.sum() / (len(items) + 10), 0))
    for j, item in enumerate(items):
        sign, later = verdicts[j] - harshness, items[min(j + AHEAD, len(items) - 1)]
        prefetch(facts, offsets[later], offsets[later + 1])
        read = readings[0, j], readings[2, j], sign, abs(sign)
        for fact in facts[offsets[item] : offsets[item + 1]]:
            add_scaled(tally, _claimed(keys, fact, len(idf)), read, np.float32(1))
    overlap = np.zeros((len(rows), 3), np.float32)
    chance = np.float32(np.log(len(items) + 1))  # a longer history has more facts, and so longer runs of luck
    for position, row in enumerate(rows):
        later = rows[min(position + AHEAD, len(rows) - 1)]
        prefetch(facts, offsets[later], offsets[later + 1])
        whole = recent = net = evidence = size = worst = np.float32(0)
        for fact in facts[offsets[row] : offsets[row + 1]]:
            slot, weight = _slot(keys, fact, len(idf)), idf[np.uint32(fact)] ** 2
            whole, recent = whole + weight * tally[slot, 0], recent + weight * tally[slot, 1]
            net, evidence = net + weight * tally[slot, 2], evidence + weight * tally[slot, 3]
            size += weight
            excess = -tally[slot, 2] - chance
            if excess > 0 and weight > TELLING_IDF**2:
                worst = max(worst, excess / tally[slot, 3])
        if evidence > 0:
            overlap[position, 0] = np.arcsinh(whole / np.sqrt(size * len(items)))
            overlap[position, 1] = np.arcsinh(recent / np.sqrt(size))
            overlap[position, 2] = max(-net / evidence, worst)
    return overlap


@kernel()
def contributions(
    offsets: Ints, columns: Ints, values: Floats, items: Ints, readings: Floats, rows: Ints, slopes: Floats
) -> Floats:
    """What each item adds to each row, [items, rows], given ∂score/∂totals [rows, MATRICES, READINGS]."""
    count = (len(offsets) - 1) // MATRICES
    positions = np.zeros(count, np.int16)
    for position, row in enumerate(rows):
        positions[row] = position + 1
    added = np.zeros((len(items), len(rows)), np.float32)
    for matrix in range(MATRICES):
        for j in range(_first_heard(matrix, len(items)), len(items)):
            row, later = matrix * count + items[j], matrix * count + items[min(j + AHEAD, len(items) - 1)]
            prefetch(columns, offsets[later], offsets[later + 1])
            for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                position = positions[np.uint32(columns[entry])]
                if position > 0:
                    for reading in range(READINGS):
                        slope = slopes[position - 1, matrix, reading]
                        added[j, position - 1] += values[entry] * readings[reading, j] * slope
    return added
