"""Several users at once, in the form that every part reads. So each part is one kernel call for them all."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from kgrec.data.history import Events, Log
from kgrec.kernels.arrays import Floats, Ints, Ragged
from kgrec.kernels.compiling import kernel

from .units import Units

NOBODY = -1


class Raters(NamedTuple):
    """Each user's last rating of each of the model's items, in standard units and oldest first."""

    offsets: Ints  # [users + 1]
    items: Ints
    ratings: Floats
    means: Floats  # [users] with their ratings of items that the model lacks; NaN if they have none at all
    middles: Floats  # [users] the time of their middle rating, or NaN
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
    means, middles = np.empty(users), np.full(users, np.nan)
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
            middles[user] = times[kept[(kept_offsets[user] + stop) // 2]]
    kept = kept[: kept_offsets[-1]]
    return kept_offsets, rows[kept], ratings[kept], means, middles
