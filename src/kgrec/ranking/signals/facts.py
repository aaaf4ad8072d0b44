"""The facts that candidates share with a history."""

import numpy as np

from kgrec.bundle.item_facts import trained_facts
from kgrec.kernels.arrays import Floats, Ints, read_only
from kgrec.kernels.compiling import kernel
from kgrec.kernels.hash_tables import AHEAD, claimed, slot_of, table
from kgrec.kernels.intrinsics import add_scaled, prefetch
from kgrec.ranking.preferences import Preferences
from kgrec.ranking.requests import Requests

from .base import Column, Signal

TELLING_IDF = 1.5
# A slight excess of dislikes is common, and means little. The rest costs so many logits × its square.
SLIGHT_AVERSION, AVERSION = 0.25, 36.0


class SharedFacts(Signal):
    columns = Column("all", 0, 0.09), Column("latest", 0, None), Column("aversion", is_penalty=True)

    def features(self, requests: Requests, items: Ints) -> Floats:
        offsets, facts, idf = map(read_only, trained_facts(self.context.content))
        return _features(offsets, facts, idf, requests.preferences, items)


@kernel()
def _features(offsets: Ints, facts: Ints, idf: Floats, preferences: Preferences, rows: Ints) -> Floats:
    features = np.zeros((*rows.shape, 3), np.float32)
    for user in range(len(rows)):
        own = slice(preferences.offsets[user], preferences.offsets[user + 1])
        history = preferences.items[own], preferences.weightings[own], preferences.verdicts[own]
        _overlap(offsets, facts, idf, *history, rows[user], features[user])
    return features


@kernel()
def _overlap(
    offsets: Ints,
    facts: Ints,
    idf: Floats,
    items: Ints,
    weightings: Floats,
    verdicts: Floats,
    rows: Ints,
    overlap: Floats,
) -> None:
    """Fill in, over each row's facts, the history's weight, its recent weight, and the aversion's penalty.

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
        read = weightings[j, 0], weightings[j, 2], sign, abs(sign)
        for entry in range(np.uint64(offsets[item]), np.uint64(offsets[item + 1])):
            add_scaled(tally, claimed(keys, facts[entry], len(idf)), read, np.float32(1))
    chance = np.float32(np.log(len(items) + 1))  # a longer history has more facts, and so longer runs of luck
    any_worst = False  # most histories have no such fact, and then no row is searched for one
    for j, item in enumerate(items):
        if verdicts[j] < harshness and not any_worst:
            any_worst = bool(_worst(offsets, facts, idf, keys, tally, chance, item) > 0)
    for position, row in enumerate(rows):
        if row < 0:
            continue
        later = max(rows[min(position + AHEAD, len(rows) - 1)], 0)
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
            excess = max(float(-net / evidence), float(worst)) - SLIGHT_AVERSION
            overlap[position, 2] = AVERSION * max(excess, 0.0) ** 2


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
