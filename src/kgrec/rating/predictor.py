"""Predicts ratings from live histories. The API, the command line and top-K lists all come through here."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kgrec.bundle.format import Bundle
from kgrec.bundle.index import VectorIndex
from kgrec.bundle.parts import DATA, RATINGS
from kgrec.bundle.texts import Vocabulary
from kgrec.data.catalogue import UNKNOWN, Catalogue, ItemMap
from kgrec.data.history import Events, Profile
from kgrec.errors import Conflict
from kgrec.kernels import cores
from kgrec.kernels.arrays import Floats, Ints, Ragged, offsets_of, unit_rows
from kgrec.schema.replies import Prediction

from .model import RatingModel
from .neighbours import Similarities
from .raters import NOBODY, Raters, read_raters
from .sources import PERSONALIZED, SOURCES, Sources

DECIMALS = 4
FEWEST_USERS, MOST_USERS = 5, 256  # in a block


class Estimates(NamedTuple):
    """Each field has one value for each pair, on the data's scale."""

    ratings: Floats
    lows: Floats
    highs: Floats
    sources: Ints  # positions in SOURCES

    def predictions(self, user_ids: Sequence[str | None], item_ids: Sequence[str]) -> list[Prediction]:
        columns = (column.tolist() for column in self)
        return [
            Prediction(
                user_id=user, item_id=item, rating=rating, interval=(low, high), source=SOURCES[source]
            )
            for user, item, rating, low, high, source in zip(user_ids, item_ids, *columns, strict=True)
        ]


class Predictor:
    """Any thread may use it. Profiles and items are in the catalogue's rows."""

    def __init__(self, bundle: Bundle | None, catalogue: Catalogue) -> None:
        """Raise `Conflict`, which says why, if the version has no rating model."""
        if not bundle or RATINGS not in bundle.parts:
            skipped = bundle.parts[DATA].info["skipped"] if bundle else {}
            why = skipped.get("ratings", "none has been trained yet; run `kgrec train`.")
            raise Conflict(f"There is no rating model: {why}")
        self._bundle, part = bundle, bundle.parts[RATINGS]
        self.model = RatingModel(part)
        self.item_map = ItemMap(catalogue, Vocabulary(part.arrays, "item_ids"))
        self.user_ids = Vocabulary(part.arrays, "user_ids")
        self._sources = Sources(self.model.arrays, bool(self.model.factors))
        self._warm_up()

    @cached_property
    def user_index(self) -> VectorIndex:
        return VectorIndex(self._bundle, RATINGS, "users")

    def of_every_item(self, profile: Profile) -> Floats:
        """Predict each of the model's items, for a profile in the model's rows. Later rows are unknown."""
        every = np.arange(len(self.item_map.to_catalogue), dtype=np.int32)
        raters = self._raters([profile], lambda rows: np.where(rows < len(every), rows, np.int32(UNKNOWN)))
        return self._estimates_of(raters, [profile], Ragged.of_arrays([every])).ratings

    def predict(self, asked: Sequence[tuple[Profile, Ints]]) -> Estimates:
        """Predict each profile's items, one profile after another."""
        profiles, items = zip(*asked, strict=True)
        return self.estimates(profiles, Ragged(offsets_of(list(map(len, items))), np.concatenate(items)))

    def estimates(self, profiles: Sequence[Profile], items: Ragged) -> Estimates:
        def of_block(users: slice) -> Estimates:
            offsets = items.offsets[users.start : users.stop + 1]
            own = Ragged(offsets - offsets[0], items.rows[offsets[0] : offsets[-1]])
            return self._estimates(profiles[users], own)

        if len(blocks := cores.blocks(len(profiles), FEWEST_USERS, MOST_USERS)) == 1:
            return self._estimates(profiles, items)
        return Estimates(*map(np.concatenate, zip(*cores.each(of_block, blocks, least=1), strict=True)))

    def _estimates(self, profiles: Sequence[Profile], items: Ragged) -> Estimates:
        asked = Ragged(items.offsets, self.item_map.to_model(items.rows))
        return self._estimates_of(self._raters(profiles), profiles, asked)

    def _estimates_of(self, raters: Raters, profiles: Sequence[Profile], asked: Ragged) -> Estimates:
        sources, found, targets = self._sources.choose(raters, asked)
        inputs = self.model.blend_inputs(raters, [profile.attributes for profile in profiles], targets)
        found[:, sources == PERSONALIZED] = self.model.estimates(inputs)
        ends = self.model.units.on_scale(found).round(DECIMALS)
        return Estimates(ends[0], ends[1], ends[2], sources)

    def similarities(self, profile: Profile) -> Similarities | None:
        """Return how like each stored user this one is.

        It is None if the user has rated nothing that the model knows.
        """
        raters = self._raters([profile])
        if not len(raters.items):
            return None
        vector = self.model.sequence.vectors(raters)[0]
        return self.model.neighbours.similarities(raters.items, vector, raters.stored_rows[0])

    def users_like(self, profile: Profile, count: int) -> list[tuple[str, float]]:
        """Return the stored users whose LSTM vectors are nearest, with their cosines (3)."""
        raters = self._raters([profile])
        if not len(raters.items):
            return []
        direction = unit_rows(self.model.sequence.vectors(raters) - self.model.arrays["user_centre"])
        (cosines,), (rows,) = self.user_index.search(direction, count + 1)
        found = zip(map(self.user_ids.__getitem__, rows[rows >= 0].tolist()), cosines.tolist(), strict=False)
        return [(user_id, cosine) for user_id, cosine in found if user_id != profile.user_id][:count]

    def _raters(self, profiles: Sequence[Profile], to_model: Callable[[Ints], Ints] | None = None) -> Raters:
        found = (
            None if profile.user_id is None else self.user_ids.find(profile.user_id) for profile in profiles
        )
        rows = [NOBODY if row is None else row for row in found]
        return read_raters(
            [profile.events for profile in profiles],
            rows,
            self.model.units,
            to_model or self.item_map.to_model,
        )

    def _warm_up(self) -> None:
        item = self.item_map.to_catalogue[:1]
        profile = Profile(Events(item, np.zeros(1, np.float32), np.zeros(1), item * 0), {})
        self.predict([(profile, item)])
        if similarities := self.similarities(profile):
            self.model.neighbours.of(similarities, 0)
