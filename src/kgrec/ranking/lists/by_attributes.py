"""For a user with attributes and no events: what is popular now, tilted towards what such users like.

score = ln(recent popularity) + (Σ the leaning of each attribute value) · the item's vector
"""

from collections.abc import Sequence

import numpy as np

from kgrec.bundle.format import Part
from kgrec.data.history import Profile
from kgrec.kernels.arrays import Floats, Ints
from kgrec.kernels.matmul import dots
from kgrec.ranking.kdgat.new_items import NewItems
from kgrec.ranking.kdgat.retrieval import Index, retrieve_one
from kgrec.ranking.kdgat.user_vectors import UserVectors
from kgrec.ranking.requests import Request
from kgrec.rules.scored import NOTHING, Scored, best

from .model import POOL, Influence, Model, Pool, Query

CANDIDATES = 300  # by taste, and as many again by popularity


class ByAttributesModel(Model):
    def __init__(self, part: Part, users: UserVectors, index: Index, new_items: NewItems) -> None:
        self.items, self._users, self._index, self._new_items = new_items.items, users, index, new_items
        self._popularity = popularity = part.arrays["recent_popularity"]
        self._most_popular = best(
            Scored(np.arange(len(popularity), dtype=np.int32), popularity), CANDIDATES
        ).rows

    def request(self, profile: Profile, hidden: Ints) -> Request | None:
        is_described = len(self._users.encoder.node(None, profile.attributes).facts)
        return self.translated(profile, hidden)._replace(user_id=None) if is_described else None

    def pools(self, queries: Sequence[Query]) -> list[Pool]:
        pools = []
        for query in queries:
            leaning, hidden = self._leaning(query), query.request.hidden
            by_taste = retrieve_one(self._index, self._users.mean + leaning, hidden, CANDIDATES)
            rows = np.setdiff1d(np.concatenate([by_taste, self._most_popular]), hidden)
            pools.append(Pool(best(Scored(rows, self._scores(leaning, rows)), POOL)))
        return pools

    def scores(self, query: Query, rows: Ints) -> Scored:
        (trained, model_rows), (new, (vectors, _)) = self.items.among(rows), self._new_items.among(rows)
        # With no popularity to go by, new items come low, in the order that such a user would give them.
        estimates = vectors @ (self._users.mean + (leaning := self._leaning(query)))
        estimates += self._popularity.min() - estimates.max(initial=0)
        return Scored(
            np.concatenate([trained, new]), np.concatenate([self._scores(leaning, model_rows), estimates])
        )

    def influence(self, query: Query, rows: Ints) -> Influence:
        return Influence(NOTHING.rows, np.empty((len(rows), 0), np.float32))

    def _leaning(self, query: Query) -> Floats:
        return self._users.leaning(self._users.encoder.node(None, query.request.attributes))

    def _scores(self, leaning: Floats, rows: Ints) -> Floats:
        return self._popularity[rows] + dots(self._users.encoder.item_vectors, rows, leaning)
