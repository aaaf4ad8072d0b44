"""Items like some items, and users like a user."""

import numpy as np

from kgrec.bundle.format import Bundle
from kgrec.bundle.index import VectorIndex
from kgrec.bundle.parts import KDGAT
from kgrec.data.history import Profile
from kgrec.kernels.arrays import Floats, Ints, unit_rows
from kgrec.kernels.matmul import dots
from kgrec.ranking.kdgat.new_items import NewItems
from kgrec.ranking.kdgat.retrieval import retrieve_one
from kgrec.rules.scored import NOTHING, Scored, best

from .kdgat import KdgatModel
from .model import POOL

PERSONAL_SHARE = 0.35
TILT = 0.2


class Similarity:
    """By the cosine of ML-KDGATMoco's vectors. Rows are the catalogue's."""

    def __init__(self, bundle: Bundle, kdgat: KdgatModel, new_items: NewItems) -> None:
        self._kdgat, self._new_items = kdgat, new_items
        self._items, self._encoder = kdgat.items, kdgat.encoder
        vectors = kdgat.encoder.item_vectors[:, : kdgat.encoder.width]
        self._lengths = np.sqrt(np.vecdot(vectors, vectors) + 1e-20)
        self.item_index, self.user_index = (
            VectorIndex(bundle, KDGAT, name) for name in ("similar_items", "users")
        )

    def directions(self, rows: Ints) -> Floats:
        """Unit vectors, or zeros for an item that nothing places."""
        return unit_rows(self._new_items.vectors(rows)[:, : self._encoder.width])

    def subjects(self, anchors: Ints) -> Floats:
        """Return what each item is about, as a unit vector, or zeros for one that nothing places."""
        vectors = np.array([self._new_items.subject(row) for row in anchors.tolist()])
        return unit_rows(vectors[:, : self._encoder.width])

    def nearest(self, anchors: Ints) -> Scored:
        direction = self._centre(anchors)
        if not direction.any():
            return NOTHING
        found = retrieve_one(self.item_index, direction, NOTHING.rows, POOL + len(anchors))
        rows = np.concatenate([self._items.to_catalogue[found], self._new_items.contenders[0]])
        others = rows[(rows[:, None] != anchors).all(axis=1)]
        return best(self._cosines(direction, others), POOL, self._new_items.catalogue.id_order)

    def cosines(self, anchors: Ints, rows: Ints) -> Scored:
        """With those of the rows that something places."""
        direction = self._centre(anchors)
        return self._cosines(direction, rows) if direction.any() else NOTHING

    def _cosines(self, direction: Floats, rows: Ints) -> Scored:
        (trained, model_rows), (new, (vectors, _)) = self._items.among(rows), self._new_items.among(rows)
        cosines = dots(self._encoder.item_vectors, model_rows, direction) / self._lengths[model_rows]
        estimates = unit_rows(vectors[:, : len(direction)]) @ direction
        return Scored(np.concatenate([trained, new]), np.concatenate([cosines, estimates]))

    def personalised(self, items: Scored, profile: Profile) -> Scored:
        """Return the same items, moved towards the user's taste."""
        if (taste := self._taste_for(items, profile)) is None:
            return items
        return self._rescored(items, (1 - PERSONAL_SHARE) * items.scores + PERSONAL_SHARE * taste)

    def tilted(self, items: Scored, profile: Profile) -> Scored:
        """Let the user's taste decide only between items that score nearly alike."""
        if (taste := self._taste_for(items, profile)) is None:
            return items
        return self._rescored(items, items.scores + TILT * np.abs(items.scores) * taste)

    def users_like(self, profile: Profile, count: int) -> list[tuple[str, float]]:
        """The user's present history, against other users as they were at training. Reads only the bundle."""
        if (direction := self._direction_of(profile)) is None:
            return []
        scores, rows = self.user_index.search(direction[None], count + 1)
        found = best(Scored(rows[0], scores[0]).at(rows[0] >= 0), count + 1)
        named = zip(
            map(self._encoder.user_ids.__getitem__, found.rows.tolist()), found.scores.tolist(), strict=True
        )
        return [(user_id, cosine) for user_id, cosine in named if user_id != profile.user_id][:count]

    def _centre(self, anchors: Ints) -> Floats:
        return unit_rows(self.subjects(anchors).sum(axis=0))

    def _taste_for(self, items: Scored, profile: Profile) -> Floats | None:
        direction = self._direction_of(profile) if len(items.rows) else None
        return None if direction is None else self.directions(items.rows) @ direction

    def _rescored(self, items: Scored, scores: Floats) -> Scored:
        return best(Scored(items.rows, scores), len(scores), self._new_items.catalogue.id_order)

    def _direction_of(self, profile: Profile) -> Floats | None:
        request = self._kdgat.request(profile, NOTHING.rows)
        return None if request is None else unit_rows(self._kdgat.encode(request)[: self._encoder.width])
