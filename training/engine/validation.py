"""Ranks every item for some users, and scores a model on held-out interactions while it trains."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from kgrec.kernels.arrays import Ints
from kgrec.training.graph.collaborative import CollaborativeGraph, Users

from .holdout import CUT, Holdout, hits_in, ndcg

MOST_USERS = 3_000
CELLS_AT_ONCE = 20_000_000
FEWEST_TO_STEER = 300  # with fewer hidden interactions, a rise or fall is mostly chance

Scorer = Callable[[Users], Tensor]  # [users, items]


def in_batches(graph: CollaborativeGraph, rows: Ints) -> list[Users]:
    return graph.users(np.array_split(rows, len(rows) * graph.item_count // CELLS_AT_ONCE + 1))


@torch.no_grad()
def top_unseen(scorer: Scorer, batches: list[Users], seen: list[Users]) -> Ints:
    """Each user's best ten items, [users, 10]. `seen` is the same users, with the items to leave out."""
    lists = []
    for users, known in zip(batches, seen, strict=True):
        scores = scorer(users)
        scores[known.edges.heads[known.interactions], known.edges.tails[known.interactions]] = -torch.inf
        lists.append(scores.topk(min(CUT, scores.shape[1])).indices.cpu().numpy())
    return np.concatenate(lists)


class Validation:
    def __init__(self, graph: CollaborativeGraph, holdout: Holdout) -> None:
        self._hidden = holdout.hidden
        self._rows = np.random.default_rng(0).permutation(holdout.users)[:MOST_USERS]
        self._relevant = np.diff(holdout.hidden.offsets)[self._rows]
        self._batches = in_batches(graph, self._rows)
        self.can_steer = self._relevant.sum() >= FEWEST_TO_STEER

    def __call__(self, scorer: Scorer) -> dict[str, float]:
        """Mean NDCG and recall at 10, with all unseen items ranked. Empty if nothing was held out."""
        if not len(self._rows):
            return {}
        hits = hits_in(top_unseen(scorer, self._batches, self._batches), self._rows, self._hidden)
        recall = hits.sum(axis=1) / self._relevant
        return {"ndcg": float(ndcg(hits, self._relevant).mean()), "recall": float(recall.mean())}
