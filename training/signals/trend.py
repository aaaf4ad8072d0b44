"""Cuts the log into periods of equally many events. A trend is ln(events in one / the usual number)."""

import numpy as np

from kgrec.bundle.format import Part

from .inputs import Inputs

PERIODS = 10
SHRINK = 3  # events


def fit(inputs: Inputs) -> Part | None:
    if not inputs.has_times or inputs.is_replayed:  # a replay has the signal `recent` instead
        return None
    dated = (events := inputs.snapshot.log.events)[np.isfinite(events.timestamps)]
    starts = np.quantile(dated.timestamps, np.arange(1, PERIODS) / PERIODS) if dated else np.empty(0)
    counts = np.zeros((len(starts) + 1, inputs.item_count), np.float32)
    np.add.at(counts, (starts.searchsorted(dated.timestamps), dated.items), 1)
    usual = counts.sum(axis=1, keepdims=True) * counts.sum(axis=0) / max(len(dated), 1)
    return Part({"period_starts": starts, "trends": np.log((counts + SHRINK) / (usual + SHRINK))})
