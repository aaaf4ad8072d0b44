"""Which pairs the model answers, and the mean that stands in for each of the others."""

from collections.abc import Mapping
from typing import get_args

import numpy as np

from kgrec.kernels.arrays import Array, Floats, Ints, Mask, Ragged
from kgrec.kernels.compiling import kernel
from kgrec.schema.replies import Source

from .raters import Raters

SOURCES: tuple[Source, ...] = get_args(Source)
PERSONALIZED, ITEM_MEAN, USER_MEAN, GLOBAL_MEAN = range(4)


class Sources:
    def __init__(self, arrays: Mapping[str, Array], has_factors: bool) -> None:
        self._statistics, self._half_widths = arrays["item_statistics"], arrays["plain_half_widths"]
        # The factor model can place an item that nobody has rated by its facts.
        self._placed = (self._statistics[:, 2] > 0) | (np.diff(arrays["fact_offsets"]) > 0) & has_factors

    def choose(self, raters: Raters, asked: Ragged) -> tuple[Ints, Floats, Ragged]:
        """Return each pair's source, its stand-in and half-width [2, pairs], and the model's targets."""
        sources, plain, offsets, items = _choose(
            raters, asked, self._placed, self._statistics, self._half_widths
        )
        return sources, plain, Ragged(offsets, items)


@kernel()
def _choose(
    raters: Raters, asked: Ragged, placed: Mask, statistics: Floats, half_widths: Floats
) -> tuple[Ints, Floats, Ints, Ints]:
    sources, plain = np.empty(len(asked.rows), np.int64), np.zeros((2, len(asked.rows)))
    offsets, targets, count = np.zeros_like(asked.offsets), np.empty_like(asked.rows), 0
    for user, mean in enumerate(raters.means):
        is_known = raters.offsets[user] < raters.offsets[user + 1]
        for at in range(asked.offsets[user], asked.offsets[user + 1]):
            item = asked.rows[at]
            if is_known and item >= 0 and placed[item]:
                sources[at], targets[count], count = PERSONALIZED, item, count + 1
                continue
            if item >= 0 and statistics[item, 2] > 0:
                sources[at], plain[0, at] = ITEM_MEAN, statistics[item, 0]
            elif np.isnan(mean):
                sources[at] = GLOBAL_MEAN
            else:
                sources[at], plain[0, at] = USER_MEAN, mean
            plain[1, at] = half_widths[sources[at] - ITEM_MEAN]
        offsets[user + 1] = count
    return sources, plain, offsets, targets[:count]
