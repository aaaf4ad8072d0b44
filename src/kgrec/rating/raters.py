"""What the model reads of users: their ratings in standard units, and their traits.

Several users come at once, so that each part is one kernel call for them all.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from kgrec.data.facts import FactScheme
from kgrec.data.history import Events, Log
from kgrec.data.scale import Scale
from kgrec.kernels.arrays import Floats, Ints, Ragged
from kgrec.kernels.compiling import kernel

NOBODY = -1


class Units(NamedTuple):
    """Inside the model, ratings have mean 0 and deviation 1 whatever their scale."""

    scale: Scale
    mean: float
    deviation: float

    def standard(self, ratings: Floats) -> Floats:
        within = np.minimum(np.maximum(ratings, self.scale.low), self.scale.high)  # quicker than np.clip
        return ((within - self.mean) / self.deviation).astype(np.float32, copy=False)

    def bounds(self) -> Floats:
        """Return the scale's ends, in standard units."""
        return self.standard(np.array(self.scale))

    def on_scale(self, estimates: Floats) -> Floats:
        """Turn ratings and half-widths [2, pairs] into ratings and their intervals' ends [3, pairs]."""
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


class Raters(NamedTuple):
    """Each user's last rating of each of the model's items, in standard units and oldest first."""

    offsets: Ints  # [users + 1]
    items: Ints
    ratings: Floats
    means: Floats  # [users] with their ratings of items that the model lacks; NaN if they have none at all
    median_times: Floats  # [users] the time of their middle rating, or NaN
    stored_rows: Ints  # [users] among the users of training, or NOBODY


def ragged(rows: Sequence[Sequence[int]]) -> Ragged:
    return Ragged(
        np.array([0, *accumulate(map(len, rows))]), np.array([row for own in rows for row in own], np.int32)
    )


def read_raters(
    histories: Sequence[Events],
    stored_rows: Sequence[int],
    units: Units,
    to_model: Callable[[Ints], Ints] = np.asarray,
) -> Raters:
    """`to_model` gives a negative row for an item that the model lacks."""
    log = Log.of_histories(histories)
    items, ratings = log.events.items, units.standard(log.events.ratings)
    kept = _latest(log.offsets, items, to_model(items), ratings, log.events.timestamps)
    return Raters(*kept, np.array(stored_rows))


@kernel()
def _latest(
    offsets: Ints, items: Ints, rows: Ints, ratings: Floats, times: Floats
) -> tuple[Ints, Ints, Floats, Floats, Floats]:
    users = len(offsets) - 1
    kept_offsets, kept = np.zeros(users + 1, np.int64), np.empty(len(items), np.int64)
    means, median_times = np.empty(users), np.full(users, np.nan)
    last = np.empty(items.max() + 1 if len(items) else 0, np.int32)  # read only where this user has written
    for user in range(users):
        for at in range(offsets[user], offsets[user + 1]):
            if not np.isnan(ratings[at]):
                last[items[at]] = at
        total, count, stop = 0.0, 0, kept_offsets[user]
        for at in range(offsets[user], offsets[user + 1]):
            if not np.isnan(ratings[at]) and last[items[at]] == at:
                total, count, kept[stop] = total + ratings[at], count + 1, at
                stop += rows[at] >= 0
        kept_offsets[user + 1], means[user] = stop, total / count
        if stop > kept_offsets[user]:
            median_times[user] = times[kept[(kept_offsets[user] + stop) // 2]]
    kept = kept[: kept_offsets[-1]]
    return kept_offsets, rows[kept], ratings[kept], means, median_times


class Traits:
    """Numbers what is known of a user besides what they rated: their attributes, and when they rated."""

    def __init__(self, edges: dict[str, list[float]], facts: Iterable[Sequence[str]], eras: Floats) -> None:
        self._scheme, self._eras = FactScheme(edges), eras.tolist()
        self._rows = {(name, value): row for row, (name, value) in enumerate(facts)}

    def __len__(self) -> int:
        return len(self._rows) + len(self._eras) + 1

    def of(self, attributes: Mapping[str, Any], median_time: float) -> list[int]:
        """Return rows for each known fact, and for the era of the user's middle rating if it has a date."""
        rows = [self._rows[fact] for fact in self._scheme.facts(attributes) if fact in self._rows]
        if not math.isnan(median_time):
            rows.append(len(self._rows) + bisect_left(self._eras, median_time))
        return rows
