"""Lists from item-item weights, a few columns of them at a time."""

import numpy as np
import scipy.sparse as sp

from kgrec.bundle.data import recent_popularity
from kgrec.data.feedback import Feedback
from kgrec.data.scale import scale_of
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Floats, Ints

CELLS_AT_ONCE = 200_000  # few enough to stay in the processor's cache
TIE_BREAK = 1e-9


class Histories:
    """Who has had which item, as [users, items] matrices of ones."""

    def __init__(self, known: Snapshot, feedback: Feedback) -> None:
        log, shape = known.log.distinct(), (len(known.user_ids), len(known.item_ids))
        self.seen = sp.csr_array((np.ones(len(log.events), np.float32), log.events.items, log.offsets), shape)
        self.liked = self.seen.copy()
        self.liked.data *= feedback.weights[log.events.types] > 0
        self.liked.eliminate_zeros()
        popularity = recent_popularity(
            feedback.approved(known.log, scale_of(known.log.events.ratings, None)), shape[1]
        )
        # Where the weights say nothing, as for a new user, popularity decides.
        self.fallback = np.where(popularity > 0, TIE_BREAK * popularity / popularity.max(), -np.inf)


class Leaders:
    """Each user's best k unseen items among those offered so far."""

    def __init__(self, histories: Histories, users: Ints, k: int) -> None:
        self._liked, self._seen = histories.liked[users], histories.seen[users]
        self._fallback = histories.fallback
        self._scores, self._items = np.full((len(users), k), -np.inf), np.full((len(users), k), -1, np.int32)

    def offer(self, inputs: Ints, targets: Ints, weights: Floats) -> None:
        """`weights` [inputs, targets] is what each item of a history adds to each target's score."""
        liked, seen, k = self._liked[:, inputs], self._seen[:, targets], self._items.shape[1]
        step = max(1, CELLS_AT_ONCE // len(targets))
        for start in range(0, len(self._items), step):
            users = slice(start, start + step)
            offered = liked[users] @ weights + self._fallback[targets]
            offered[seen[users].nonzero()] = -np.inf
            scores = np.hstack([self._scores[users], offered])
            items = np.hstack([self._items[users], np.broadcast_to(targets, offered.shape)])
            kept = np.argpartition(scores, -k)[:, -k:]
            self._scores[users] = np.take_along_axis(scores, kept, 1)
            self._items[users] = np.take_along_axis(items, kept, 1)

    def lists(self) -> Ints:
        items = np.where(np.isfinite(self._scores), self._items, -1)
        return np.take_along_axis(items, np.lexsort((items, -self._scores)), 1)
