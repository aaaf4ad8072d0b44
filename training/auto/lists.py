"""Candidate lists for held-out users, made by the code that serves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from kgrec.data.history import Log
from kgrec.kernels.arrays import Floats, Ints, Mask
from kgrec.ranking.auto.dense import Taste
from kgrec.ranking.auto.features import FEATURES
from kgrec.ranking.auto.ranker import Ranker
from kgrec.ranking.auto.signals import Signals
from kgrec.ranking.model import POOL
from kgrec.ranking.retrieval import Found
from kgrec.training.engine.holdout import CUT, hits_in, ndcg

USERS_AT_ONCE = 256


class ExactIndex:
    """Stands in for FAISS, which does not share a process with torch."""

    def __init__(self, vectors: Floats, device: torch.device) -> None:
        self._vectors = torch.tensor(vectors, device=device)

    def search(self, queries: Floats, count: int) -> tuple[Floats, Ints]:
        scores = torch.from_numpy(queries).to(self._vectors.device) @ self._vectors.T
        found = scores.topk(min(count, len(self._vectors)))
        return found.values.cpu().numpy(), found.indices.cpu().numpy()

    def roughly(self, queries: Floats, counts: Ints) -> Iterator[Found]:
        return iter(())


@dataclass(frozen=True)
class Lists:
    features: Floats  # [users, POOL, FEATURES]
    penalties: Floats  # [users, POOL]; infinite where a list has run out
    hits: Mask  # [users, POOL]
    relevant: Ints  # [users] hidden items, whether listed or not

    @classmethod
    def of(
        cls,
        signals: Signals,
        index: ExactIndex,
        tastes: Sequence[Taste],
        seen: Sequence[Ints],
        users: Ints,
        hidden: Log,
        relevant: Ints,
    ) -> Self:
        rows = np.full((len(users), POOL), -1)
        features = np.zeros((*rows.shape, len(FEATURES)), np.float32)
        penalties = np.full(rows.shape, np.inf, np.float32)
        for start in range(0, len(users), USERS_AT_ONCE):
            block = slice(start, start + USERS_AT_ONCE)
            for position, found in enumerate(signals.shortlists(index, tastes[block], seen[block]), start):
                filled = position, slice(len(found.rows))
                rows[filled], features[filled], penalties[filled] = found[:3]
        return cls(features, penalties, hits_in(rows, users, hidden), relevant)

    def __len__(self) -> int:
        return len(self.hits)

    def __getitem__(self, which: Ints | Mask) -> Self:
        return type(self)(self.features[which], self.penalties[which], self.hits[which], self.relevant[which])

    def ndcg(self, ranker: Ranker) -> Floats:
        """Of each user."""
        order = np.argsort(self.penalties - ranker.scores(self.features), axis=1, kind="stable")[:, :CUT]
        return ndcg(np.take_along_axis(self.hits, order, axis=1), self.relevant)
