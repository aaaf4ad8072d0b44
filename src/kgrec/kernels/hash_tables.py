"""Tables for sums over items or facts. They grow with the history, so a large catalogue costs no more."""

import numpy as np

from .arrays import Ints
from .compiling import kernel

EMPTY = -1
ANY_ROW = 2**31  # a universe that always gets a hash table
AHEAD = 6  # rows, for prefetching
PROBE_COST = 8  # in slots that could be cleared instead


@kernel(inline=True)
def table_size(universe: int, entries: int) -> int:
    """Return the slots of a hash table for so many entries, or one for every key if that is as quick."""
    size = 16
    while size < 2 * entries:
        size *= 2
    return size if size < universe and PROBE_COST * entries < universe else universe


@kernel()
def table(universe: int, entries: int) -> Ints:
    """Return the key in each slot of an empty table. One with a slot for every key never reads them."""
    return np.full(table_size(universe, entries), EMPTY, np.int32)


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
