"""The first stage, and the features that the second reads. Training and serving both come through here."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Floats, Ints, read_only, unit_rows
from ...rules.arrangement import Scored, best
from ..encoder import Encoded, Person, UserEncoder, dots
from ..model import POOL
from ..retrieval import Index, retrieve
from . import kernels
from .kernels import MATRICES, READINGS
from .opinions import Opinions

DENSE = 3  # ML-KDGATMoco reads a history the first three ways
SIGNALS = DENSE + MATRICES * READINGS
FEATURES = (
    *(f"kdgat {reading}" for reading in ("all", "recent", "latest")),
    *(
        f"{matrix} {reading}"
        for matrix in ("ease", "neighbours", "transitions")
        for reading in ("all", "recent", "latest", "rated")
    ),
    *(
        "facts all",
        "facts latest",
        "popularity",
        "trend latest",
        "mean rating",
        "history",
        "relative popularity",
    ),
)
NEIGHBOURS_ALL = FEATURES.index("neighbours all")
RETRIEVED = 120  # from FAISS, and as many again from the sparse matrices
AVERSION = 20.0  # logits, times its square: a slight excess of dislikes is common, and means little


class Taste(NamedTuple):
    person: Person
    opinions: Opinions
    # A direction that the encoder cannot give: from items newer than the model, or from user attributes.
    outside: Floats
    outside_share: float


class Dense(NamedTuple):
    readings: Floats
    encoded: list[Encoded]
    queries: Floats  # [DENSE, d], scaled so that the catalogue's scores have a deviation of one
    scales: Floats
    means: Floats


class Shortlist(NamedTuple):
    rows: Ints
    features: Floats  # [rows, FEATURES]
    penalties: Floats  # for resembling what the user dislikes; no ranker may learn to undo them


class Signals:
    def __init__(
        self, encoder: UserEncoder, arrays: Mapping[str, Array], facts: tuple[Array, Array, Array]
    ) -> None:
        self._arrays = arrays = {name: read_only(array) for name, array in arrays.items()}
        self.encoder, self._facts = encoder, (read_only(facts[0]), read_only(facts[1]), read_only(facts[2]))
        self.matrices = arrays["offsets"], arrays["columns"], arrays["values"]
        self.blend = arrays["blend"]
        self._sparse_blend = self.blend[DENSE:].reshape(MATRICES, READINGS)
        self._readings_in_use = DENSE if self.blend[1:DENSE].any() else 1  # recency needs a log with times

    def shortlists(self, index: Index, tastes: Sequence[Taste], hidden: Sequence[Ints]) -> list[Shortlist]:
        """The best of the blend, among what FAISS and the sparse matrices propose."""
        dense = [self.dense(taste) for taste in tastes]
        queries = [self.blend[:DENSE] @ one.queries for one in dense]
        shortlists = []
        for taste, one, query, left_out, retrieved in zip(
            tastes, dense, queries, hidden, retrieve(index, queries, hidden, RETRIEVED), strict=True
        ):
            totals, scales, blended = self.sparse(taste, one)
            rows = kernels.joined_candidates(retrieved, blended, left_out, RETRIEVED)
            rows = best(Scored(rows, dots(self.encoder.item_vectors, rows, query) + blended[rows]), POOL).rows
            shortlists.append(self.describe(taste, one, totals, scales, rows))
        return shortlists

    def blended(self, taste: Taste, dense: Dense) -> Floats:
        """The first stage's score of every item."""
        every = np.arange(len(self.encoder.item_vectors), dtype=np.int32)
        return (
            dots(self.encoder.item_vectors, every, self.blend[:DENSE] @ dense.queries)
            + self.sparse(taste, dense)[2]
        )

    def dense(self, taste: Taste) -> Dense:
        readings = kernels.readings_of(taste.opinions.weights, taste.opinions.places)
        encoded = [
            self.encoder.encode(
                taste.person, taste.opinions.items, np.ascontiguousarray(readings[:, reading])
            )
            for reading in range(self._readings_in_use)
        ]
        queries = np.array([self.mixed(taste, one) for one in encoded] * (DENSE // len(encoded)))
        scales = 1 / np.sqrt(np.vecdot(queries @ self._arrays["item_covariance"], queries) + 1e-12)
        queries *= scales[:, None]
        return Dense(readings, encoded, queries, scales, queries @ self._arrays["item_mean"])

    def mixed(self, taste: Taste, encoded: Encoded) -> Floats:
        """The encoder's vector, turned towards the outside direction by that one's share."""
        if not (share := taste.outside_share):
            return encoded.vector
        vector, width = encoded.vector.copy(), self.encoder.width
        length = np.linalg.norm(vector[:width]) or 1.0
        vector[:width] = length * unit_rows((1 - share) * unit_rows(vector[:width]) + share * taste.outside)
        return vector

    def sparse(self, taste: Taste, dense: Dense) -> tuple[Floats, Floats, Floats]:
        return kernels.spread(*self.matrices, taste.opinions.items, dense.readings, self._sparse_blend)

    def describe(self, taste: Taste, dense: Dense, totals: Floats, scales: Floats, rows: Ints) -> Shortlist:
        items, statistics = taste.opinions.items, self._arrays["item_statistics"]
        verdicts = taste.opinions.verdicts()
        verdicts -= min(
            verdicts.sum() / (len(items) + 10), 0
        )  # a harsh rater's low rating is their usual one
        overlap = kernels.fact_overlap(*self._facts, items, dense.readings, verdicts, rows)
        features = np.empty((len(rows), len(FEATURES)), np.float32)
        features[:, :DENSE] = self.encoder.item_vectors[rows] @ dense.queries.T - dense.means
        features[:, DENSE:SIGNALS] = (
            (totals[:, rows] * scales[:, None]).transpose(1, 0, 2).reshape(len(rows), SIGNALS - DENSE)
        )
        features[:, SIGNALS : SIGNALS + 2] = overlap[:, :2]
        features[:, SIGNALS + 2 : -2] = statistics[rows]
        features[:, -2] = np.log1p(len(items))
        recent = np.abs(dense.readings[:, min(1, self._readings_in_use - 1)])
        features[:, -1] = statistics[rows, 0] - recent @ statistics[items, 0] / (recent.sum() + 1e-6)
        return Shortlist(
            rows, features, AVERSION * overlap[:, 2] ** 2 + np.maximum(-features[:, NEIGHBOURS_ALL], 0)
        )
