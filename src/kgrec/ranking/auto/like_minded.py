"""For a user with attributes and no events: what is popular now, tilted towards what such users like.

score = ln(recent popularity) + TRUST × (Σ the leaning of each attribute value) · the item's vector
"""

from collections.abc import Sequence

import numpy as np

from kgrec.bundle.format import Part
from kgrec.data.history import Profile
from kgrec.kernels.arrays import Array, Floats, Ints, unit_rows
from kgrec.kernels.matmul import dots
from kgrec.ranking.kdgat import KdgatModel
from kgrec.ranking.model import POOL, Influence, Model, Pool, Query
from kgrec.ranking.network import Person
from kgrec.ranking.newcomers import Newcomers
from kgrec.ranking.retrieval import retrieve
from kgrec.rules.scored import NOTHING, Scored, best

CANDIDATES = 300  # by taste, and as many again by popularity
TRUST = 0.4  # leanings overlap, and are measured on the users that they were fitted to


class LikeMindedModel(Model[Floats]):
    def __init__(self, part: Part, kdgat: KdgatModel, newcomers: Newcomers) -> None:
        self.items, self._encoder, self._index = kdgat.items, kdgat.encoder, kdgat.index
        self._arrays, self._newcomers = part.arrays, newcomers
        self._popularity = popularity = part.arrays["recent_popularity"]
        self._most_popular = best(
            Scored(np.arange(len(popularity), dtype=np.int32), popularity), CANDIDATES
        ).rows

    def direction(self, person: Person) -> Floats:
        """The mean user, moved by how users with each of these attribute values differ from it."""
        return unit_rows((self._arrays["user_mean"] + self._leaning(person))[: self._encoder.width])

    def taste(self, profile: Profile) -> tuple[Floats, Sequence[Array]] | None:
        person = self._encoder.person(profile)
        return (self._leaning(person), [person.facts]) if len(person.facts) else None

    def pools(self, queries: Sequence[Query[Floats]]) -> list[Pool]:
        vectors, pools = [self._arrays["user_mean"] + query.taste for query in queries], []
        found = retrieve(self._index, vectors, [query.hidden for query in queries], CANDIDATES)
        for query, by_taste in zip(queries, found, strict=True):
            rows = np.setdiff1d(np.concatenate([by_taste, self._most_popular]), query.hidden)
            pools.append(Pool(best(Scored(rows, self._scores(query.taste, rows)), POOL)))
        return pools

    def scores(self, taste: Floats, rows: Ints) -> Scored:
        (trained, model_rows), (new, vectors) = self.items.among(rows), self._newcomers.among(rows)
        # With no popularity to go by, new items come low, in the order that such a user would give them.
        estimates = vectors @ (self._arrays["user_mean"] + taste)
        estimates += self._popularity.min() - estimates.max(initial=0)
        return Scored(
            np.concatenate([trained, new]), np.concatenate([self._scores(taste, model_rows), estimates])
        )

    def influence(self, query: Query[Floats], rows: Ints) -> Influence:
        return Influence(NOTHING.rows, np.empty((len(rows), 0), np.float32))

    def _leaning(self, person: Person) -> Floats:
        return TRUST * self._arrays["fact_leanings"][person.facts - len(self._popularity)].sum(axis=0)

    def _scores(self, leaning: Floats, rows: Ints) -> Floats:
        return self._popularity[rows] + dots(self._encoder.item_vectors, rows, leaning)
