"""How often each item's users come back to it, and how soon."""

import numpy as np

from kgrec.bundle.format import Part
from kgrec.data.visits import gaps_between_repeats
from kgrec.kernels.arrays import above_the_usual
from kgrec.schema.event_types import DAY

from .inputs import Inputs

SHRINK = 10  # events, towards the rate of all items


def fit(inputs: Inputs) -> Part | None:
    if not inputs.repeated_kinds:
        return None
    items, gaps, count = (
        inputs.snapshot.log.events.items,
        gaps_between_repeats(inputs.snapshot.log),
        inputs.item_count,
    )
    is_repeat = gaps > 0
    usual = (is_repeat.sum() + 1) / (len(items) + 1)
    rates = (np.bincount(items, is_repeat, count) + SHRINK * usual) / (
        np.bincount(items, minlength=count) + SHRINK
    )
    days = np.log1p(gaps[is_repeat] / DAY)
    usual_gaps = above_the_usual(items[is_repeat], days, count) + days.sum() / max(len(days), 1)
    dated = (times := inputs.snapshot.log.events.timestamps)[np.isfinite(times)]
    span = np.array([np.ptp(dated) if len(dated) else 0.0])
    return Part(
        {
            "rates": np.log(rates / usual).astype(np.float32),
            "gaps": usual_gaps.astype(np.float32),
            "span": span,
        }
    )
