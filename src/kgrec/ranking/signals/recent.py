"""What everyone has been choosing lately, and how old an item is."""

from functools import cached_property

import numpy as np

from kgrec.kernels.arrays import Floats, Ints, Ragged
from kgrec.kernels.compiling import kernel
from kgrec.ranking.requests import Requests

from .base import Column, Signal


class Recent(Signal):
    # The first five are log popularity at these half-lives. Their differences are what is rising.
    columns = (
        *(
            Column("6 hours"),
            Column("day"),
            Column("3 days", 0.05),
            Column("14 days", 0.1),
            Column("90 days"),
        ),
        *(Column("first seen"), Column("last seen")),
    )

    def candidates(self, requests: Requests, count: int) -> Ints:
        return _first_unhidden(self._best_first, requests.hidden, count)

    def features(self, requests: Requests, items: Ints) -> Floats:
        return self.arrays["table"].take(items, axis=0)

    @cached_property
    def _best_first(self) -> Ints:
        return np.argsort(-self.arrays["table"] @ self.blend, kind="stable").astype(np.int32)


@kernel()
def _first_unhidden(order: Ints, hidden: Ragged, count: int) -> Ints:
    found = np.full((len(hidden.offsets) - 1, count), -1, np.int32)
    is_hidden = np.zeros(len(order), np.bool_)
    for user in range(len(found)):
        own, size = hidden.rows[hidden.offsets[user] : hidden.offsets[user + 1]], 0
        for row in own:
            is_hidden[row] = True
        for row in order:
            if size == count:
                break
            found[user, size] = -1 if is_hidden[row] else row
            size += not is_hidden[row]
        for row in own:
            is_hidden[row] = False
    return found
