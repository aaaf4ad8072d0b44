"""Visits and repeats. The events of one order, or of one user at one time, are a visit."""

import numpy as np

from kgrec.kernels.arrays import Floats, Ints

from .feedback import KINDS, Feedback
from .history import Log

# People come back if so many of a kind's events after their first visit are repeats.
REPEAT_SHARE, FEWEST_REPEATS = 0.1, 30


def visit_starts(log: Log, orders: Ints) -> Ints:
    """Return the first event of each visit, and then the log's end. A user's undated events are one."""
    times = np.nan_to_num(log.events.timestamps, nan=-1e300)
    moves_on = (np.diff(times) != 0) & ((np.diff(orders) != 0) | (orders[1:] == 0))
    return np.flatnonzero(np.concatenate([[True], moves_on | (np.diff(log.users) != 0), [True]]))


def gaps_between_repeats(log: Log) -> Floats:
    """Return the seconds since each event's user last had its item, or NaN if they had not, or undated."""
    pairs, gaps = log.pairs(), np.full(len(log.events), np.nan)
    order = np.argsort(pairs, kind="stable")
    follows = np.diff(pairs[order]) == 0
    gaps[order[1:][follows]] = np.diff(log.events.timestamps[order])[follows]
    return gaps


def repeated_kinds(log: Log, feedback: Feedback) -> list[str]:
    """Return the kinds of event that people repeat with the same items. Rating an item again is no repeat."""
    kinds, found = feedback.kinds.take(log.events.types), []
    is_plain = np.isnan(log.events.ratings) & (feedback.weights.take(log.events.types) > 0)
    for kind in np.flatnonzero(np.bincount(kinds[is_plain])).tolist():
        own = log.where((kinds == kind) & np.isfinite(log.events.timestamps))
        is_later = own.events.timestamps > own.events.timestamps[own.offsets[own.users]]
        repeats = ((gaps_between_repeats(own) > 0) & np.isnan(own.events.ratings)).sum()
        if repeats >= max(REPEAT_SHARE * is_later.sum(), FEWEST_REPEATS):
            found.append(KINDS[kind])
    return found
