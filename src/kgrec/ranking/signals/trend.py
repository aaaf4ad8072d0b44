"""How much more than usual an item was chosen in the period of the log in which the user last acted."""

import numpy as np

from kgrec.kernels.arrays import Floats, Ints
from kgrec.ranking.requests import Requests

from .base import Column, Signal


class Trend(Signal):
    columns = (Column("period"),)

    def features(self, requests: Requests, items: Ints) -> Floats:
        # An undated event counts as being in the last period, as one since training does.
        latest = [one.events.timestamps.item(-1) if one.events else np.nan for one in requests.each]
        periods = self.arrays["period_starts"].searchsorted(latest)
        return self.arrays["trends"][periods[:, None], items, None]
