"""Each item's popularity at several half-lives, and the days since it was first and last chosen."""

import numpy as np

from kgrec.bundle.format import Part
from kgrec.schema.event_types import DAY

from .inputs import Inputs

HALF_LIVES = (0.25, 1, 3, 14, 90)  # days
RARE = 0.2  # of the mean item's popularity
OLD = 90  # days; a cap keeps an old item's age the same as the log grows


def fit(inputs: Inputs) -> Part | None:
    # Only a replay can teach the ranker what "lately" is worth: each user's own latest events are not late.
    if not inputs.is_replayed:
        return None
    log, count = inputs.feedback.approved(inputs.snapshot.log, None), inputs.item_count
    log = log.where(np.isfinite(log.events.timestamps))
    now, latest = log.events.timestamps.max(initial=0), log.distinct().events
    days, columns = (now - latest.timestamps) / DAY, []
    for half_life in HALF_LIVES:
        users = np.bincount(latest.items, 0.5 ** (days / half_life), count)
        columns.append(np.log(users / (users.sum() / max(int(np.count_nonzero(users)), 1) + 1e-9) + RARE))
    first, last = np.zeros(count), np.full(count, float(OLD))
    np.maximum.at(first, log.events.items, (now - log.events.timestamps) / DAY)
    np.minimum.at(last, latest.items, days)
    ages = np.log1p([first.clip(max=OLD), last])
    return Part({"table": np.column_stack([*columns, *ages]).astype(np.float32)})
