"""A history is read four ways: as it is, with half-lives of 15 items and of 3, and by centred rating."""

import numpy as np

from kgrec.kernels.arrays import Floats
from kgrec.kernels.compiling import kernel

READINGS = 4
HALF_LIVES = (15.0, 3.0)
FADED = 1e-3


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
