"""Tables for sums over items or facts. They grow with the history, so a large catalogue costs no more."""

import numpy as np

from .arrays import Ints
from .compiling import kernel

EMPTY = -1
ANY_ROW = 2**31  # a universe that always gets a hash table
AHEAD = 6  # rows, for prefetching
PROBE_COST = 8  # in slots that could be cleared instead


@kernel()
def table(universe: int, entries: int) -> Ints:
    """The key in each slot: a hash table for so many entries, or every key in order if that is as quick."""
    size = 16
    while size < 2 * entries:
        size *= 2
    if size < universe and PROBE_COST * entries < universe:
        return np.full(size, EMPTY, np.int32)
    return np.arange(universe, dtype=np.int32)


@kernel(inline=True)
def slot_of(keys: Ints, key: int, universe: int) -> np.uint32:
    """Where the key is, or would go. Unsigned, so that numba does not check it for sign."""
    slot = np.uint32(key)
    if len(keys) != universe:
        slot = np.uint32((key * 2654435761 >> 16) & (len(keys) - 1))
        while (keys[slot] != key) & (keys[slot] != EMPTY):
            slot = np.uint32((slot + 1) & (len(keys) - 1))
    return slot


@kernel(inline=True)
def claimed(keys: Ints, key: int, universe: int) -> np.uint32:
    slot = slot_of(keys, key, universe)
    if len(keys) != universe:
        keys[slot] = key
    return slot
