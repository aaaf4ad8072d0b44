"""KG-LSTM-UserCF as a ranking: the highest predicted ratings first."""

import json
from collections.abc import Sequence

import numpy as np

from kgrec.data.history import Profile
from kgrec.kernels import cores
from kgrec.kernels.arrays import Array, Ints
from kgrec.rating.predictor import Predictor
from kgrec.rules.scored import Scored, best

from .model import POOL, Model, Pool, Query


class ByRatingModel(Model[Profile]):
    def __init__(self, predictor: Predictor) -> None:
        self.predictor, self.items = predictor, predictor.item_map

    def taste(self, profile: Profile) -> tuple[Profile, Sequence[Array | bytes]] | None:
        events = self.items.known(profile).events
        if np.isnan(events.ratings).all():
            return None
        person = json.dumps([profile.user_id, profile.attributes], sort_keys=True).encode()
        # Ratings of items that the model lacks can still move the user's mean.
        return profile, (events.items, profile.events.ratings, profile.events.timestamps, person)

    def pools(self, queries: Sequence[Query[Profile]]) -> list[Pool]:
        return cores.each(self._pool, queries)

    def _pool(self, query: Query[Profile]) -> Pool:
        ratings = self.predictor.scores(query.taste).astype(np.float32)
        rows = np.delete(np.arange(len(ratings), dtype=np.int32), query.hidden)
        return Pool(best(Scored(rows, ratings[rows]), POOL))

    def scores(self, taste: Profile, rows: Ints) -> Scored:
        rows, model_rows = self.items.among(rows)
        return Scored(rows, self.predictor.scores(taste).astype(np.float32)[model_rows])
