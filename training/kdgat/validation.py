"""Scores the encoder on held-out interactions while it trains."""

import numpy as np
import torch

from ..graph.collaborative import CollaborativeGraph
from ..holdout import CUT, Holdout, hits_in, ndcg
from .network import Encoder, Reach
from .sampling import Views

MOST_USERS = 3_000
CELLS_AT_ONCE = 20_000_000
FEWEST_TO_STEER = 300  # with fewer hidden interactions, a rise or fall is mostly chance


class Validation:
    def __init__(self, graph: CollaborativeGraph, reach: Reach, holdout: Holdout) -> None:
        self._reach, self._hidden = reach, holdout.hidden
        self._rows = np.random.default_rng(0).permutation(holdout.users)[:MOST_USERS]
        self._relevant = np.diff(holdout.hidden.offsets)[self._rows]
        self._batches = graph.users(
            np.array_split(self._rows, len(self._rows) * graph.item_count // CELLS_AT_ONCE + 1)
        )
        self.can_steer = self._relevant.sum() >= FEWEST_TO_STEER

    @torch.no_grad()
    def __call__(self, encoder: Encoder) -> dict[str, float]:
        """Mean NDCG and recall at 10, with all unseen items ranked. Empty if nothing was held out."""
        if not len(self._rows):
            return {}
        nodes = encoder.nodes(self._reach, Views.whole(self._reach), encoder.scoring(), None)
        items, lists = encoder.item_vectors(nodes.items), []
        for users in self._batches:
            scores = encoder.user_vectors(encoder.users(nodes, users, users.edges.weights, None)) @ items.T
            scores[users.edges.heads[users.interactions], users.edges.tails[users.interactions]] = -torch.inf
            lists.append(scores.topk(min(CUT, len(items))).indices.cpu().numpy())
        hits = hits_in(np.concatenate(lists), self._rows, self._hidden)
        recall = hits.sum(axis=1) / self._relevant
        return {"ndcg": float(ndcg(hits, self._relevant).mean()), "recall": float(recall.mean())}
