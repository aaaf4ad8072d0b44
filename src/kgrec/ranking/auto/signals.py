"""The first stage: signals, candidates and their features. Training and serving both come through here."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from kgrec.data.history import Events
from kgrec.kernels import cores
from kgrec.kernels.arrays import Array, Floats, Ints, read_only
from kgrec.kernels.compiling import kernel
from kgrec.kernels.matmul import dots
from kgrec.ranking.encoder import UserEncoder
from kgrec.ranking.model import POOL
from kgrec.ranking.retrieval import Index, retrieve
from kgrec.rules.scored import best_unordered

from .dense import DENSE, Dense, Taste, dense_of
from .features import features_of
from .opinions import verdicts_of
from .overlap import fact_overlap
from .readings import READINGS
from .sparse import MATRICES, Matrices, Sparse, joined_candidates, scaled_totals, spread

RETRIEVED = 120  # from FAISS, and as many again from the sparse matrices


class Tables(NamedTuple):
    item_vectors: Floats
    item_mean: Floats
    item_statistics: Floats
    item_trends: Floats
    matrices: Matrices
    sparse_blend: Floats
    facts: tuple[Ints, Ints, Floats]


class Proposal(NamedTuple):
    taste: Taste
    dense: Dense
    retrieved: Ints  # by FAISS
    hidden: Ints


class Shortlist(NamedTuple):
    rows: Ints  # in no order
    features: Floats  # [rows, FEATURES]
    penalties: Floats  # for resembling what the user dislikes; no ranker may learn to undo them
    sparse_scales: Floats


class Signals:
    def __init__(
        self, encoder: UserEncoder, arrays: Mapping[str, Array], facts: tuple[Array, Array, Array]
    ) -> None:
        arrays = {name: read_only(array) for name, array in arrays.items()}
        self.encoder, self._covariance = encoder, arrays["item_covariance"]
        self.dense_blend, self._period_starts = arrays["blend"][:DENSE], arrays["period_starts"].tolist()
        self.tables = Tables(
            encoder.item_vectors,
            arrays["item_mean"],
            arrays["item_statistics"],
            arrays["item_trends"],
            Matrices._make(map(arrays.__getitem__, Matrices._fields)),
            arrays["blend"][DENSE:].reshape(MATRICES, READINGS),
            (read_only(facts[0]), read_only(facts[1]), read_only(facts[2])),
        )

    def period_of(self, events: Events) -> int:
        """An undated event counts as being in the last period, as one since training does."""
        latest = events.timestamps.item(-1) if events else math.nan
        return len(self._period_starts) if math.isnan(latest) else bisect_left(self._period_starts, latest)

    def dense(self, taste: Taste) -> Dense:
        return dense_of(self.encoder.network, self._covariance, self.dense_blend, taste)

    def proposals(self, index: Index, tastes: Sequence[Taste], hidden: Sequence[Ints]) -> list[Proposal]:
        dense = list(map(self.dense, tastes))
        retrieved = retrieve(index, [one.query for one in dense], hidden, RETRIEVED)
        return list(map(Proposal, tastes, dense, retrieved, hidden))

    def shortlists(self, index: Index, tastes: Sequence[Taste], hidden: Sequence[Ints]) -> list[Shortlist]:
        return cores.each(partial(shortlist, self.tables), self.proposals(index, tastes, hidden))

    def blended(self, taste: Taste, dense: Dense, rows: Ints) -> Floats:
        """The first stage's score of any items."""
        vectors, sparse = self.tables.item_vectors, self._sparse(taste, dense)
        by_row = np.zeros(len(vectors) + 1, np.float32)
        by_row[sparse.keys] = sparse.blended  # the spare last entry takes the empty slots, whose key is −1
        return dots(vectors, rows, dense.query) + by_row[rows]

    def describe(self, taste: Taste, dense: Dense, rows: Ints) -> Shortlist:
        return _described(self.tables, taste, dense, self._sparse(taste, dense), rows)

    def _sparse(self, taste: Taste, dense: Dense) -> Sparse:
        return spread(self.tables.matrices, taste.opinions.items, dense.readings, self.tables.sparse_blend)


@kernel()
def shortlist(tables: Tables, proposal: Proposal) -> Shortlist:
    """The best of the blend, among what FAISS and the sparse matrices propose."""
    taste, dense, retrieved, hidden = proposal
    sparse = spread(tables.matrices, taste.opinions.items, dense.readings, tables.sparse_blend)
    rows, scores = joined_candidates(retrieved, sparse, hidden, len(tables.item_vectors), RETRIEVED)
    for at, product in enumerate(dots(tables.item_vectors, rows, dense.query)):
        scores[at] += product
    return _described(tables, taste, dense, sparse, best_unordered(scores, rows, POOL))


@kernel()
def _described(tables: Tables, taste: Taste, dense: Dense, sparse: Sparse, rows: Ints) -> Shortlist:
    (items, weights, places), (offsets, facts, idf) = taste.opinions, tables.facts
    features, penalties = features_of(
        rows,
        tables.item_vectors,
        tables.item_mean,
        dense.queries,
        scaled_totals(sparse, len(tables.item_vectors), rows),
        fact_overlap(offsets, facts, idf, items, dense.readings, verdicts_of(weights, places), rows),
        tables.item_statistics,
        tables.item_trends[taste.period],
        items,
        dense.readings[int(dense.encodings > 1)],
    )
    return Shortlist(rows, features, penalties, sparse.scales)
