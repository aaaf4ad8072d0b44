"""Many (user, item) pairs at once. The work on a user is done once, however many pairs they are in."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np

from ..history import Profile
from ..live.catalogue import UNKNOWN, Catalogue
from .evidence import evidence_for
from .predictor import SOURCES, Estimates, Predictor
from .replies import Evidence, Prediction

USERS_AT_ONCE = 1024

UserId = TypeVar("UserId", bound=str | None)


class Pairs(Generic[UserId]):
    """Make it on the catalogue's thread. Its methods run on any, and take a profile for each of `users`."""

    def __init__(self, catalogue: Catalogue, user_ids: Sequence[UserId], item_ids: Sequence[str]) -> None:
        self._user_ids, self._item_ids = user_ids, item_ids
        self._items = catalogue.rows(item_ids)
        self._items[~np.append(catalogue.exists, False)[self._items]] = UNKNOWN
        positions = defaultdict(list)
        for position, user_id in enumerate(user_ids):
            positions[user_id].append(position)
        self.users: list[UserId] = list(positions)
        self._positions = [np.array(own) for own in positions.values()]

    def estimates(self, predictor: Predictor, profiles: Sequence[Profile]) -> Estimates:
        """In the order of the pairs."""
        ratings, lows, highs = np.empty((3, len(self._items)))
        ordered = Estimates(ratings, lows, highs, np.empty(len(self._items), np.int64))
        for start in range(0, len(profiles), USERS_AT_ONCE):
            block = slice(start, start + USERS_AT_ONCE)
            items = (self._items[own] for own in self._positions[block])
            found = predictor.predict(zip(profiles[block], items, strict=True))
            positions = np.concatenate(self._positions[block])
            for column, values in zip(ordered, found, strict=True):
                column[positions] = values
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
        for profile, own in zip(profiles, self._positions, strict=True):
            sources = [predictions[position]["source"] for position in own]
            found = evidence_for(predictor, profile, self._items[own], sources, named)
            for position, evidence in zip(own, found, strict=True):
                predictions[position]["evidence"] = evidence
        return [prediction["evidence"] for prediction in predictions]
