"""The simple methods that list by item-item weights, EASE and item-kNN, a few columns at a time."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import scipy.sparse as sp
import torch

from kgrec.bundle.data import recent_popularity
from kgrec.data.feedback import Feedback
from kgrec.data.scale import scale_of
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Floats, Ints
from kgrec.training.signals.cooccurrence import cosines

CELLS_AT_ONCE = 200_000  # few enough to stay in the processor's cache
TIE_BREAK = 1e-9
PENALTIES = (3, 10, 30, 100, 300, 1_000, 3_000, 10_000)
EXACT_ITEMS = 5_000  # the cost grows with the cube
BLOCK_TARGETS, BLOCK_INPUTS = 1_000, 3_000
TARGETS_AT_ONCE = 500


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


def ease_weights(gram: Floats, penalty: float, count: int) -> Floats:
    """Return the first columns of EASE (Steck, 2019): B = I − P / diag(P), with P = (XᵀX + λI)⁻¹."""
    inverse = torch.cholesky_inverse(
        torch.linalg.cholesky(torch.from_numpy(gram) + penalty * torch.eye(len(gram)))
    )
    weights = (inverse[:count] / -inverse.diagonal()[:count, None]).fill_diagonal_(0)
    return weights.T.contiguous().numpy()


def ease_lists(
    histories: Histories, users: Ints, k: int, penalties: Sequence[float], report: Callable[[float], None]
) -> list[Ints]:
    """Return the users' lists under each λ."""
    by_item, done = histories.liked.tocsc(), 0
    leaders = [Leaders(histories, users, k) for _ in penalties]
    for inputs, count in _blocks(by_item):
        gram = (by_item[:, inputs].T @ by_item[:, inputs]).toarray()
        for penalty, best in zip(penalties, leaders, strict=True):
            report(done / by_item.shape[1])
            best.offer(inputs, inputs[:count], ease_weights(gram, penalty, count))
        done += count
    return [best.lists() for best in leaders]


def _blocks(by_item: sp.csc_array) -> Iterator[tuple[Ints, int]]:
    """Yield items to invert together, and how many of the first take their column of B from that inverse.

    A large catalogue is cut into groups of related items, each predicted from the items most related to it.
    """
    users = np.diff(by_item.indptr)
    if len(users) <= EXACT_ITEMS:
        yield np.arange(len(users)), len(users)
        return
    scaled = (by_item * users.clip(min=1).astype(np.float32) ** -0.5).tocsc()
    waiting = users > 0
    while waiting.any():
        reach = np.zeros(len(users), np.float32)
        reach[np.argmax(users * waiting)] = 1
        for _ in range(2):  # the cosines with the most popular item that waits, then with its neighbours
            reach = scaled.T @ (scaled @ reach)
        targets = np.flatnonzero(waiting)[np.argsort(-reach[waiting], kind="stable")[:BLOCK_TARGETS]]
        waiting[targets] = False
        related = scaled.T @ scaled[:, targets].sum(axis=1)
        related[targets] = -1
        others = np.argsort(-related, kind="stable")[: BLOCK_INPUTS - len(targets)]
        yield np.concatenate([targets, others]), len(targets)


def related_items(histories: Histories) -> sp.csr_array:
    liked = histories.liked
    return cosines(liked.indptr.astype(np.int64), liked.indices.astype(np.int32), liked.data, liked.shape[1])


def knn_lists(histories: Histories, users: Ints, k: int) -> Ints:
    """Each item of a history votes for its nearest items, by shrunk cosine."""
    weights, leaders = related_items(histories).tocsc(), Leaders(histories, users, k)
    for targets in np.array_split(np.arange(weights.shape[1]), weights.shape[1] // TARGETS_AT_ONCE + 1):
        columns = weights[:, targets]
        inputs = np.unique(columns.indices)
        leaders.offer(inputs, targets, columns[inputs].toarray(order="C"))
    return leaders.lists()
