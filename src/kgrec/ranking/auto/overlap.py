"""The facts that candidates share with a history."""

import numpy as np

from kgrec.kernels.arrays import Floats, Ints
from kgrec.kernels.compiling import kernel
from kgrec.kernels.hash_tables import AHEAD, claimed, slot_of, table
from kgrec.kernels.intrinsics import add_scaled, prefetch

TELLING_IDF = 1.5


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
    keys = table(len(idf), entries)
    tally = np.zeros((len(keys), 4), np.float32)
    # A harsh rater's low rating is their usual one.
    harshness = np.float32(min(float(verdicts.sum()) / (len(items) + 10), 0.0))
    for j, item in enumerate(items):
        sign, later = verdicts[j] - harshness, items[min(j + AHEAD, len(items) - 1)]
        prefetch(facts, offsets[later], offsets[later + 1])
        read = readings[0, j], readings[2, j], sign, abs(sign)
        for entry in range(np.uint64(offsets[item]), np.uint64(offsets[item + 1])):
            add_scaled(tally, claimed(keys, facts[entry], len(idf)), read, np.float32(1))
    overlap = np.zeros((len(rows), 3), np.float32)
    chance = np.float32(np.log(len(items) + 1))  # a longer history has more facts, and so longer runs of luck
    any_worst = False  # most histories have no such fact, and then no row is searched for one
    for j, item in enumerate(items):
        if verdicts[j] < harshness and not any_worst:
            any_worst = bool(_worst(offsets, facts, idf, keys, tally, chance, item) > 0)
    for position, row in enumerate(rows):
        later = rows[min(position + AHEAD, len(rows) - 1)]
        prefetch(facts, offsets[later], offsets[later + 1])
        whole = recent = net = evidence = size = np.float32(0)
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            slot, weight = slot_of(keys, facts[entry], len(idf)), idf[np.uint32(facts[entry])] ** 2
            whole, recent = whole + weight * tally[slot, 0], recent + weight * tally[slot, 1]
            net, evidence = net + weight * tally[slot, 2], evidence + weight * tally[slot, 3]
            size += weight
        if evidence > 0:
            overlap[position, 0] = np.arcsinh(whole / np.sqrt(size * np.float32(len(items))))
            overlap[position, 1] = np.arcsinh(recent / np.sqrt(size))
            worst = _worst(offsets, facts, idf, keys, tally, chance, row) if any_worst else np.float32(0)
            overlap[position, 2] = max(-net / evidence, worst)
    return overlap


@kernel(inline=True)
def _worst(
    offsets: Ints, facts: Ints, idf: Floats, keys: Ints, tally: Floats, chance: np.float32, row: int
) -> np.float32:
    """The largest share by which dislikes exceed likes and chance, over the row's telling facts."""
    worst = np.float32(0)
    for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
        slot = slot_of(keys, facts[entry], len(idf))
        if -tally[slot, 2] > chance and idf[facts[entry]] > TELLING_IDF:
            worst = max(worst, (-tally[slot, 2] - chance) / tally[slot, 3])
    return worst
