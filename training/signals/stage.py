"""How late in a history each item tends to come: by its log position, and by its share of the way."""

import numpy as np

from kgrec.bundle.format import Part
from kgrec.kernels.arrays import above_the_usual, rows_of

from .inputs import Inputs


def fit(inputs: Inputs) -> Part | None:
    if not inputs.has_times:
        return None
    every = inputs.preferences
    positions = (every.visits.sum(axis=1) - 1) / 2  # the middle of its visit
    shares = (positions + 0.5) / np.diff(every.offsets)[rows_of(every.offsets)]
    stages = [
        above_the_usual(every.items, values, inputs.item_count) for values in (np.log1p(positions), shares)
    ]
    return Part({"stages": np.column_stack(stages)})
