"""KG-LSTM-UserCF as a ranking: the highest predicted ratings first."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kgrec.data.catalogue import UNKNOWN
from kgrec.data.history import Profile
from kgrec.kernels import cores
from kgrec.kernels.arrays import Floats, Ints
from kgrec.ranking.requests import Request
from kgrec.rating.predictor import Predictor
from kgrec.rules.scored import Scored, best

from .model import POOL, Model, Pool, Query


class ByRatingModel(Model):
    def __init__(self, predictor: Predictor) -> None:
        self.predictor, self.items = predictor, predictor.item_map

    def request(self, profile: Profile, hidden: Ints) -> Request | None:
        rated = profile.events.latest_ratings()
        rows = self.items.to_model(rated.items)
        if (unknown := rows == UNKNOWN).all():
            return None
        # Ratings of items that the model lacks still move the user's mean, so they get rows past its own.
        rows[unknown] = len(self.items.to_catalogue) + np.arange(unknown.sum())
        return self.translated(profile, hidden)._replace(events=replace(rated, items=rows))

    def pools(self, queries: Sequence[Query]) -> list[Pool]:
        return cores.each(self._pool, queries)

    def scores(self, query: Query, rows: Ints) -> Scored:
        rows, model_rows = self.items.among(rows)
        return Scored(rows, self._ratings(query.request)[model_rows])

    def _pool(self, query: Query) -> Pool:
        ratings = self._ratings(query.request)
        rows = np.delete(np.arange(len(ratings), dtype=np.int32), query.request.hidden)
        return Pool(best(Scored(rows, ratings[rows]), POOL))

    def _ratings(self, request: Request) -> Floats:
        profile = Profile(request.events, request.attributes, request.user_id)
        return self.predictor.of_every_item(profile).astype(np.float32)
