"""Many (user, item) pairs at once. The work on a user is done once, however many pairs they are in."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np

from ..history import Profile
from ..live.catalogue import UNKNOWN, Catalogue
from .evidence import evidence_for
from .predictor import Estimates, Predictor
from .raters import Ragged, ragged
from .replies import Evidence, Prediction
from .sources import SOURCES

USERS_AT_ONCE = 256

UserId = TypeVar("UserId", bound=str | None)


class Pairs(Generic[UserId]):
    """Make it on the catalogue's thread. Its methods run on any, and take a profile for each of `users`."""

    def __init__(self, catalogue: Catalogue, user_ids: Sequence[UserId], item_ids: Sequence[str]) -> None:
        self._user_ids, self._item_ids = user_ids, item_ids
        places: dict[UserId, list[int]] = defaultdict(list)
        for place, user_id in enumerate(user_ids):
            places[user_id].append(place)
        self.users: list[UserId] = list(places)
        self._places = ragged(list(places.values()))  # of each user's pairs
        rows = {item_id: catalogue.find(item_id) for item_id in set(item_ids)}
        found = (rows[item_ids[place]] for own in places.values() for place in own)
        self._items = np.array([UNKNOWN if row is None else row for row in found], np.int32)

    def estimates(self, predictor: Predictor, profiles: Sequence[Profile]) -> Estimates:
        """In the order of the pairs."""
        count = len(self._items)
        ordered = Estimates(np.empty(count), np.empty(count), np.empty(count), np.empty(count, np.int64))
        for start in range(0, len(profiles), USERS_AT_ONCE):
            offsets = self._places.offsets[start : start + USERS_AT_ONCE + 1]
            block = slice(offsets[0], offsets[-1])
            items, places = Ragged(offsets - offsets[0], self._items[block]), self._places.rows[block]
            found = predictor.estimates(profiles[start : start + USERS_AT_ONCE], items)
            for column, values in zip(ordered, found, strict=True):
                column.put(places, values)
        return ordered

    def predictions(self, predictor: Predictor, profiles: Sequence[Profile]) -> list[Prediction]:
        columns = (column.tolist() for column in self.estimates(predictor, profiles))
        return [
            Prediction(
                user_id=user, item_id=item, rating=rating, interval=(low, high), source=SOURCES[source]
            )
            for user, item, rating, low, high, source in zip(
                self._user_ids, self._item_ids, *columns, strict=True
            )
        ]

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
