"""Shortlists for held-out users, made by the code that serves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch

from kgrec.bundle.format import Part
from kgrec.bundle.parts import KDGAT
from kgrec.data.feedback import Feedback
from kgrec.data.scale import Scale
from kgrec.kernels import cores
from kgrec.kernels.arrays import Floats, Ints, Mask
from kgrec.ranking.kdgat.retrieval import Found
from kgrec.ranking.pipeline import SHORTLIST, Pipeline, Shortlists
from kgrec.ranking.ranker import Ranker
from kgrec.ranking.requests import Request, Requests
from kgrec.training.engine.holdout import CUT, ndcg

USERS_AT_ONCE = 64


class ExactIndex:
    """Stands in for FAISS, which does not share a process with torch. It holds only some of the rows."""

    def __init__(self, vectors: Floats, rows: Ints, device: torch.device) -> None:
        self._vectors, self._rows = torch.tensor(vectors[rows], device=device), rows

    def search(self, queries: Floats, count: int) -> tuple[Floats, Ints]:
        scores = torch.from_numpy(queries).to(self._vectors.device) @ self._vectors.T
        found = scores.topk(min(count, len(self._vectors)))
        return found.values.cpu().numpy(), self._rows[found.indices.cpu().numpy()]

    def range_search(self, queries: Floats, counts: Ints) -> Iterator[Found]:
        return iter(())


def shortlists(
    parts: Mapping[str, Part],
    requests: Sequence[Request],
    listable: Mask,
    feedback: Feedback,
    scale: Scale | None,
    device: torch.device,
) -> Shortlists:
    """Only items that are `listable` are proposed."""
    pipeline = Pipeline(
        parts, ExactIndex(parts[KDGAT].arrays["item_vectors"], np.flatnonzero(listable), device)
    )
    items = np.empty((len(requests), SHORTLIST), np.int32)
    features = np.empty((*items.shape, len(pipeline.columns)), np.float32)

    def fill(block: slice) -> None:
        items[block], features[block] = pipeline.shortlists(Requests(requests[block], feedback, scale))

    cores.each(fill, cores.blocks(len(requests), 1, USERS_AT_ONCE))
    return Shortlists(np.where(listable[items], items, -1), features)


@dataclass(frozen=True)
class Lists:
    """Shortlists with their answers."""

    features: Floats  # [lists, SHORTLIST, columns]
    listed: Mask  # [lists, SHORTLIST]; false where a list has run out
    hits: Mask
    relevant: Ints  # [lists] the answers, whether listed or not
    users: Ints
    is_extra: Mask  # it asks again with seen items hidden: it teaches, but is no part of the score

    @classmethod
    def of(
        cls,
        items: Ints,
        features: Floats,
        answers: Sequence[Ints],
        users: Sequence[int],
        is_extra: Sequence[bool],
    ) -> Self:
        hits = np.zeros(items.shape, bool)
        for row, listed, own in zip(hits, items, answers, strict=True):
            row[:] = (listed[:, None] == own).any(axis=1) & (listed >= 0)
        relevant = np.array(list(map(len, answers)), np.int64)
        return cls(features, items >= 0, hits, relevant, np.array(users, np.int64), np.array(is_extra, bool))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            *(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(cls))
        )

    def __len__(self) -> int:
        return len(self.hits)

    def __getitem__(self, which: Ints | Mask) -> Self:
        return type(self)(*(getattr(self, column.name)[which] for column in fields(self)))

    def ndcg(self, ranker: Ranker) -> Floats:
        """Return each list's NDCG."""
        scores = np.where(self.listed, ranker.scores(self.features), -np.inf)
        order = np.argsort(-scores, axis=1, kind="stable")[:, :CUT]
        return ndcg(np.take_along_axis(self.hits, order, axis=1), self.relevant)
