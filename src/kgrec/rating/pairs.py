"""Many (user, item) pairs at once. The work on a user is done once, however many pairs they are in."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from kgrec.data.catalogue import Catalogue
from kgrec.data.history import Profile
from kgrec.kernels.arrays import Ragged
from kgrec.schema.replies import Evidence, Prediction

from .evidence import evidence_for
from .predictor import Estimates, Predictor
from .raters import ragged


class Pairs[UserId: str | None]:
    """Make it on the catalogue's thread. Its methods run on any, and take a profile for each of `users`."""

    def __init__(self, catalogue: Catalogue, user_ids: Sequence[UserId], item_ids: Sequence[str]) -> None:
        self._user_ids, self._item_ids = user_ids, item_ids
        places: dict[UserId, list[int]] = defaultdict(list)
        for place, user_id in enumerate(user_ids):
            places[user_id].append(place)
        self.users: list[UserId] = list(places)
        self._places = ragged(list(places.values()))  # of each user's pairs
        self._items = catalogue.existing_rows(item_ids).take(self._places.rows)

    def estimates(self, predictor: Predictor, profiles: Sequence[Profile]) -> Estimates:
        """Return the estimates in the order of the pairs."""
        count = len(self._items)
        ordered = Estimates(np.empty(count), np.empty(count), np.empty(count), np.empty(count, np.int64))
        if count:
            found = predictor.estimates(profiles, Ragged(self._places.offsets, self._items))
            for column, values in zip(ordered, found, strict=True):
                column.put(self._places.rows, values)
        return ordered

    def predictions(self, predictor: Predictor, profiles: Sequence[Profile]) -> list[Prediction]:
        return self.estimates(predictor, profiles).predictions(self._user_ids, self._item_ids)

    def explain(
        self, predictor: Predictor, profiles: Sequence[Profile], predictions: list[Prediction], named: bool
    ) -> list[Evidence]:
        """Add its evidence to each prediction, and return all of it."""
        for profile, (start, stop) in zip(profiles, pairwise(self._places.offsets), strict=True):
            own = [predictions[place] for place in self._places.rows[start:stop]]
            sources = [prediction["source"] for prediction in own]
            found = evidence_for(predictor, profile, self._items[start:stop], sources, named)
            for prediction, evidence in zip(own, found, strict=True):
                prediction["evidence"] = evidence
        return [prediction["evidence"] for prediction in predictions]
