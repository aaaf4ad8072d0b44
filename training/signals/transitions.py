"""What follows each item within 20 steps, the nearer the more. What precedes it counts 0.4 of that."""

import numpy as np
import scipy.sparse as sp

from kgrec.bundle.format import Part
from kgrec.kernels.arrays import Ints

from .cooccurrence import matrix_part, strongest_pairs
from .inputs import Inputs

REACH, DECAY, BACKWARDS = 20, 0.85, 0.4


def fit(inputs: Inputs) -> Part | None:
    every = inputs.preferences
    if not inputs.has_times:
        return None
    return matrix_part(transitions(every.offsets, every.items, every.visits, inputs.item_count))


def transitions(offsets: Ints, items: Ints, visits: Ints, count: int) -> sp.csr_array:
    steps = np.arange(-REACH, REACH + 1)
    window = DECAY ** (np.abs(steps) - 1.0) * np.where(steps < 0, BACKWARDS, steps > 0)
    users = np.bincount(items, minlength=count).astype(np.float64)
    return strongest_pairs(offsets, items, np.ones(len(items)), users**0.75, users**0.25, (window, visits))
