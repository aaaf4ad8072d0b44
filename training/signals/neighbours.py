"""Items' cosines over their users. A dislike is −1, so items that divide people are not neighbours."""

import numpy as np

from kgrec.bundle.format import Part

from .cooccurrence import cosines, matrix_part
from .inputs import Inputs


def fit(inputs: Inputs) -> Part:
    every = inputs.preferences
    return matrix_part(
        cosines(every.offsets, every.items, np.where(every.weights < 0, -1, 1), inputs.item_count)
    )
