"""Predicts ratings from live histories. The API, the command line and top-K lists all come through here."""

from collections.abc import Iterable
from typing import NamedTuple, get_args

import numpy as np

from ..arrays import Floats, Ints, unit_rows
from ..bundle.index import VectorIndex
from ..bundle.parts import RATINGS
from ..bundle.texts import Vocabulary
from ..history import Events, Profile
from ..live.catalogue import UNKNOWN, ItemMap
from ..live.state import Live
from .blend import Signals
from .model import Rater, RatingModel
from .neighbours import NOBODY
from .replies import Source

SOURCES: tuple[Source, ...] = get_args(Source)
PERSONALIZED, ITEM_MEAN, USER_MEAN, GLOBAL_MEAN = range(4)
DECIMALS = 4


class Estimates(NamedTuple):
    """One value for each pair, on the data's scale."""

    ratings: Floats
    lows: Floats
    highs: Floats
    sources: Ints  # positions in SOURCES


class Predictor:
    """Thread-safe. Profiles and items are in the catalogue's rows."""

    def __init__(self, live: Live) -> None:
        assert live.bundle
        part = live.bundle.parts[RATINGS]
        self.model = RatingModel(part)
        self.item_map = ItemMap(live.catalogue, Vocabulary(part.arrays, "item_ids"))
        self.user_ids = Vocabulary(part.arrays, "user_ids")
        self.user_index = VectorIndex(live.bundle, RATINGS, "users")
        self._item_means, _, sizes = self.model.arrays["item_statistics"].T
        # The factor model can place an item that nobody has rated by its facts. The last is for UNKNOWN.
        described = np.diff(part.arrays["fact_offsets"]) > 0
        self._placed = np.append((sizes > 0) | (described & bool(self.model.factors)), False)
        self._rated = np.append(sizes > 0, False)
        self._warm_up()

    def scores(self, profile: Profile) -> Floats:
        """The predicted rating of each of the model's items, in its rows."""
        return self.predict([(profile, self.item_map.to_catalogue)]).ratings

    def predict(self, asked: Iterable[tuple[Profile, Ints]]) -> Estimates:
        """For each profile's items, one profile after another."""
        signals, means, sources = [], [], []
        for profile, items in asked:
            targets = self.item_map.to_model(items)
            rater, mean = self.rater(profile)
            by_item = self._rated[targets] & (rater is None)
            source = np.where(by_item, ITEM_MEAN, GLOBAL_MEAN if mean is None else USER_MEAN)
            if rater:
                placed = self._placed[targets]
                source[placed] = PERSONALIZED
                signals.append(self.model.signals(rater, targets[placed]))
            means.append(np.where(by_item, self._item_means[targets], np.float64(mean or 0)))
            sources.append(source)
        ratings, source = np.concatenate(means), np.concatenate(sources)
        halves = np.append(np.nan, self.model.arrays["plain_half_widths"])[source]
        if signals:
            personal = source == PERSONALIZED
            ratings[personal], halves[personal] = self.model.estimates(Signals(*np.hstack(signals)))
        bounded = self.model.units.on_scale(np.stack([ratings, ratings - halves, ratings + halves]))
        ratings, lows, highs = bounded.round(DECIMALS)
        return Estimates(ratings, lows, highs, source)

    def users_like(self, profile: Profile, count: int) -> list[tuple[str, float]]:
        """The stored users whose LSTM vectors are nearest, with their cosines (3), whatever they rated."""
        if (rater := self.rater(profile)[0]) is None:
            return []
        direction = unit_rows(rater.vector - self.model.arrays["user_centre"])
        (cosines,), (rows,) = self.user_index.search(direction[None], count + 1)
        found = zip(map(self.user_ids.__getitem__, rows[rows >= 0].tolist()), cosines.tolist(), strict=False)
        return [(user_id, cosine) for user_id, cosine in found if user_id != profile.user_id][:count]

    def rater(self, profile: Profile) -> tuple[Rater | None, float | None]:
        """The user as the model sees them, if they rated any of its items; and their mean, if any."""
        rated = profile.events.latest_ratings()
        if not len(rated):
            return None, None
        mean = float(self.model.units.standard(rated.ratings).sum()) / len(rated)
        rows = self.item_map.to_model(rated.items)
        known = Events(rows, rated.ratings, rated.timestamps, rated.types)[rows != UNKNOWN]
        if not len(known):
            return None, mean
        own_row = None if profile.user_id is None else self.user_ids.find(profile.user_id)
        return self.model.rater(known, profile.attributes, NOBODY if own_row is None else own_row, mean), mean

    def _warm_up(self) -> None:
        item = self.item_map.to_catalogue[self._rated[:-1]][:1]
        profile = Profile(Events(item, np.zeros(len(item), np.float32), np.zeros(len(item)), item * 0), {})
        self.predict([(profile, item)])
        if rater := self.rater(profile)[0]:
            self.model.neighbours.of(rater.likeness, 0)
