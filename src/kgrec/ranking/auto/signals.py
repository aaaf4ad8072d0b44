"""The first stage: signals, candidates and their features. Training and serving both come through here."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Floats, Ints, read_only, unit_rows
from ...history import Events
from ...rules.arrangement import Scored, best
from ..encoder import Encoded, Person, UserEncoder, dots
from ..model import POOL
from ..retrieval import Index, retrieve
from . import kernels
from .features import DENSE, features_of
from .kernels import MATRICES, READINGS
from .opinions import Opinions

RETRIEVED = 120  # from FAISS, and as many again from the sparse matrices
NO_DIRECTION: Floats = np.empty(0, np.float32)


class Taste(NamedTuple):
    person: Person
    opinions: Opinions
    period: int  # of the log, in which the user last acted
    # A direction that the encoder cannot give: from items newer than the model, or from user attributes.
    outside: Floats = NO_DIRECTION
    outside_share: float = 0.0


class Dense(NamedTuple):
    readings: Floats
    encoded: list[Encoded]
    queries: Floats  # [DENSE, d], scaled so that the catalogue's scores have a deviation of one
    scales: Floats


class Sparse(NamedTuple):
    """What `kernels.spread` returns."""

    keys: Ints
    totals: Floats
    scales: Floats
    blended: Floats


class Shortlist(NamedTuple):
    rows: Ints
    features: Floats  # [rows, FEATURES]
    penalties: Floats  # for resembling what the user dislikes; no ranker may learn to undo them
    dense: Dense
    sparse_scales: Floats


class Signals:
    def __init__(
        self, encoder: UserEncoder, arrays: Mapping[str, Array], facts: tuple[Array, Array, Array]
    ) -> None:
        self._arrays = arrays = {name: read_only(array) for name, array in arrays.items()}
        self.encoder, self._facts = encoder, (read_only(facts[0]), read_only(facts[1]), read_only(facts[2]))
        self.matrices = arrays["offsets"], arrays["columns"], arrays["values"]
        self.blend, self._count = arrays["blend"], len(encoder.item_vectors)
        self._sparse_blend = self.blend[DENSE:].reshape(MATRICES, READINGS)
        self._readings_in_use = DENSE if self.blend[1:DENSE].any() else 1  # recency needs a log with times

    def period_of(self, events: Events) -> int:
        """An undated event counts as being in the last period, as one since training does."""
        return int(self._arrays["period_starts"].searchsorted(events.timestamps[-1] if events else math.nan))

    def shortlists(self, index: Index, tastes: Sequence[Taste], hidden: Sequence[Ints]) -> list[Shortlist]:
        """The best of the blend, among what FAISS and the sparse matrices propose."""
        dense = [self.dense(taste) for taste in tastes]
        queries = [self.blend[:DENSE] @ one.queries for one in dense]
        shortlists = []
        for taste, one, query, left_out, retrieved in zip(
            tastes, dense, queries, hidden, retrieve(index, queries, hidden, RETRIEVED), strict=True
        ):
            sparse = self.sparse(taste, one)
            rows, scores = kernels.joined_candidates(
                retrieved, sparse.keys, sparse.blended, left_out, self._count, RETRIEVED
            )
            rows = best(Scored(rows, scores + dots(self.encoder.item_vectors, rows, query)), POOL).rows
            shortlists.append(self.describe(taste, one, sparse, rows))
        return shortlists

    def blended(self, taste: Taste, dense: Dense, rows: Ints) -> Floats:
        """The first stage's score of any items."""
        sparse, by_row = self.sparse(taste, dense), np.zeros(self._count + 1, np.float32)
        by_row[sparse.keys] = sparse.blended  # the spare last entry takes the empty slots, whose key is −1
        return dots(self.encoder.item_vectors, rows, self.blend[:DENSE] @ dense.queries) + by_row[rows]

    def dense(self, taste: Taste) -> Dense:
        readings = kernels.readings_of(taste.opinions.weights, taste.opinions.places)
        encoded = [
            self.encoder.encode(taste.person, taste.opinions.items, readings[reading])
            for reading in range(self._readings_in_use)
        ]
        queries = np.array([self._mixed(taste, one) for one in encoded] * (DENSE // len(encoded)))
        scales = (np.vecdot(queries @ self._arrays["item_covariance"], queries) + 1e-12) ** -0.5
        return Dense(readings, encoded, queries * scales[:, None], scales)

    def sparse(self, taste: Taste, dense: Dense) -> Sparse:
        return Sparse(
            *kernels.spread(*self.matrices, taste.opinions.items, dense.readings, self._sparse_blend)
        )

    def describe(self, taste: Taste, dense: Dense, sparse: Sparse, rows: Ints) -> Shortlist:
        arrays, items = self._arrays, taste.opinions.items
        overlap = kernels.fact_overlap(*self._facts, items, dense.readings, taste.opinions.verdicts(), rows)
        features, penalties = features_of(
            rows,
            self.encoder.item_vectors,
            arrays["item_mean"],
            dense.queries,
            kernels.scaled_totals(*sparse[:3], self._count, rows),
            overlap,
            arrays["item_statistics"],
            arrays["item_trends"][taste.period],
            items,
            dense.readings[int(self._readings_in_use > 1)],
        )
        return Shortlist(rows, features, penalties, dense, sparse.scales)

    def _mixed(self, taste: Taste, encoded: Encoded) -> Floats:
        """The encoder's vector, turned towards the outside direction by that one's share."""
        if not (share := taste.outside_share):
            return encoded.vector
        vector, width = encoded.vector.copy(), self.encoder.width
        length = np.linalg.norm(vector[:width]) or 1.0
        vector[:width] = length * unit_rows((1 - share) * unit_rows(vector[:width]) + share * taste.outside)
        return vector
