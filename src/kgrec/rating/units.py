"""Inside the model, ratings have mean 0 and deviation 1 whatever their scale."""

from typing import NamedTuple

import numpy as np

from kgrec.data.scale import Scale
from kgrec.kernels.arrays import Floats
from kgrec.kernels.compiling import kernel


class Units(NamedTuple):
    scale: Scale
    mean: float
    deviation: float

    def standard(self, ratings: Floats) -> Floats:
        within = np.minimum(np.maximum(ratings, self.scale.low), self.scale.high)  # quicker than np.clip
        return ((within - self.mean) / self.deviation).astype(np.float32, copy=False)

    def bounds(self) -> Floats:
        """The scale's ends, in standard units."""
        return self.standard(np.array(self.scale))

    def on_scale(self, estimates: Floats) -> Floats:
        """From ratings and half-widths [2, pairs], to ratings and both ends of their intervals [3, pairs]."""
        return _on_scale(estimates, *self.scale, self.mean, self.deviation)


@kernel()
def _on_scale(estimates: Floats, low: float, high: float, mean: float, deviation: float) -> Floats:
    found = np.empty((3, estimates.shape[1]))
    for row, side in enumerate((0, -1, 1)):
        for at in range(estimates.shape[1]):
            found[row, at] = min(
                max((estimates[0, at] + side * estimates[1, at]) * deviation + mean, low), high
            )
    return found
