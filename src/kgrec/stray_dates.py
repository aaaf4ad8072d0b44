"""A date in the future comes from a wrong clock or a slip, and says nothing about what is recent."""

import time
from dataclasses import replace

import numpy as np

from .feedback import DAY
from .history import Log

SLACK = DAY  # a time with no zone is read as UTC, and so can be some hours ahead


def without_future_dates(log: Log) -> Log:
    """For statistics over everyone. Such events stay where they are, but count as undated."""
    times = log.events.timestamps
    if not (is_future := times > time.time() + SLACK).any():
        return log
    return replace(log, events=replace(log.events, timestamps=np.where(is_future, np.nan, times)))
