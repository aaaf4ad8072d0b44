"""Which items share orders more often than chance would have it.

value = ln((orders with both + shrink) / (orders expected + shrink)), where expected = nᵢ · nⱼ / all orders

This is the lift of market-basket analysis, shrunk. A line that is in every order has a lift of one.
"""

import numpy as np
import scipy.sparse as sp

from kgrec.kernels.arrays import Ints, offsets_of, rows_of

from .cooccurrence import SHRINK, strongest_pairs

LEAST_LIFT = 1.5


def ordered_together(orders: Ints, items: Ints, count: int) -> sp.csr_array:
    """Return each item's strongest lifts. Order 0 is "no order"."""
    lines = np.unique((orders.astype(np.int64) << 32 | items)[orders > 0])
    offsets = offsets_of(np.unique(lines >> 32, return_counts=True)[1])
    items = (lines & 0xFFFFFFFF).astype(np.int32)
    norms = np.bincount(items, minlength=count) / np.sqrt(max(len(offsets) - 1, 1))
    pairs = strongest_pairs(offsets, items, np.ones(len(lines)), norms, norms)
    expected = norms[rows_of(pairs.indptr)] * norms[pairs.indices]
    both = np.round(pairs.data * (expected + SHRINK))
    pairs.data = np.log((both + SHRINK) / (expected + SHRINK)) * (both >= LEAST_LIFT * expected)
    pairs.eliminate_zeros()
    return pairs
