"""The scale that ratings are on, if they are ratings at all."""

from typing import NamedTuple

import numpy as np

from kgrec.kernels.arrays import Floats

HIGHEST_RATING = 100  # of a scale that nobody declared
STRAY_SHARE = 0.002  # at each end
STRAY_WIDTHS = 5  # this many times the scale's width beyond it, a rare value is a slip such as 55 for 5


class Scale(NamedTuple):
    low: float
    high: float


STARS = Scale(1.0, 5.0)


def scale_of(ratings: Floats, declared: tuple[float, float] | None) -> Scale | None:
    """Return the scale by which ratings count as likes or dislikes. Until there are some, it is stars."""
    return infer_scale(ratings, declared) if np.isfinite(ratings).any() else Scale(*declared or STARS)


def infer_scale(ratings: Floats, declared: tuple[float, float] | None) -> Scale | None:
    """None if there are no ratings, if all are equal, or if they are counts. NaN is "no rating"."""
    values = ratings[~np.isnan(ratings)]
    if not len(values):
        return None
    if declared:
        return Scale(*declared)
    low, high = np.quantile(values, [STRAY_SHARE, 1 - STRAY_SHARE], method="nearest").tolist()
    if reach := STRAY_WIDTHS * (high - low):
        values = values[(values >= low - reach) & (values <= high + reach)]
    if values.min() == values.max() or high > HIGHEST_RATING or _has_long_tail(values):
        return None
    # Through text, so that a float32 such as 0.1 does not become 0.10000000149.
    return Scale(float(str(values.min())), float(str(values.max())))


def _has_long_tail(values: Floats) -> bool:
    """Counts pile up at their lowest value and thin out far above it; ratings do not."""
    low, high = float(values.min()), float(values.max())
    centred = values.astype(np.float64) - values.mean()
    skewness = (centred**3).mean() / centred.std() ** 3
    return bool(low >= 0 and high > 5 and skewness > 1.2 and np.median(values) - low < (high - low) / 5)
