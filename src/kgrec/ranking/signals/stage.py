"""How late in a user's history an item tends to come."""

from kgrec.kernels.arrays import Floats, Ints
from kgrec.ranking.requests import Requests

from .base import Column, Signal


class Stage(Signal):
    columns = Column("position"), Column("share")

    def features(self, requests: Requests, items: Ints) -> Floats:
        return self.arrays["stages"].take(items, axis=0)
