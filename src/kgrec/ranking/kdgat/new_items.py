"""Vectors for items that had no events at training, estimated from their facts."""

import math
from itertools import repeat

import numpy as np

from kgrec.bundle.format import Part
from kgrec.data.catalogue import UNKNOWN, Catalogue, ItemMap
from kgrec.kernels.arrays import Floats, Ints, Mask
from kgrec.ranking.content import Content

from .encoder import UserEncoder

# So many are scored on every request, for a place near the top. The rest follow the pool.
MOST_CONTENDERS = 2_000


class NewItems:
    def __init__(
        self, catalogue: Catalogue, part: Part, content: Content, encoder: UserEncoder, items: ItemMap
    ) -> None:
        self.catalogue, self._content, self.items = catalogue, content, items
        self._arrays, self._usual_size, self._encoder = part.arrays, part.info["usual_size"], encoder
        self.mean = encoder.item_vectors.mean(axis=0)  # of the trained items
        self._slots: dict[int, int] = {}
        self._vectors = np.zeros((16, len(part.arrays["intercept"])), np.float32)
        self._priorities = np.full(16, np.nan)  # NaN where no known fact places the item
        self._contenders: tuple[Ints, Floats] | None = None
        self._place(np.arange(len(self.catalogue), dtype=np.int32))
        catalogue.on_redescribed.append(self._place)

    def among(self, rows: Ints) -> tuple[Ints, Floats]:
        """Those of these catalogue rows that facts place, and their vectors."""
        rows = rows[self.items.to_model(rows) == UNKNOWN]
        rows = rows[self.is_placed(rows)]
        return rows, self._vectors[[self._slots[row] for row in rows.tolist()]]

    @property
    def contenders(self) -> tuple[Ints, Floats]:
        """Items added since training, then those whose facts promise the most users."""
        if self._contenders is None:
            slots = np.argsort(-self._priorities, kind="stable")[:MOST_CONTENDERS]
            slots = slots[~np.isnan(self._priorities[slots])]
            self._contenders = (
                np.fromiter(self._slots, np.int32, len(self._slots))[slots],
                self._vectors[slots],
            )
        return self._contenders

    def is_placed(self, rows: Ints) -> Mask:
        slots = np.fromiter(map(self._slots.get, rows.tolist(), repeat(UNKNOWN)), np.int64, len(rows))
        return (slots != UNKNOWN) & ~np.isnan(self._priorities[slots])

    def vectors(self, rows: Ints) -> Floats:
        """For any catalogue rows: the trained vector, or the estimate, or zeros."""
        trained = self.items.to_model(rows)
        vectors = self._encoder.item_vectors.take(trained, axis=0)
        for position in (trained == UNKNOWN).nonzero()[0].tolist():
            slot = self._slots.get(int(rows[position]))
            vectors[position] = 0 if slot is None else self._vectors[slot]
        return vectors

    def subject(self, row: int) -> Floats:
        """What an item is about. A new item's year or price says who meets it, and can swamp what it is."""
        links = self._content.links(row).values() if row in self._slots else ()
        buckets = self._content.scheme.edges
        facts = [link.row for link in links if link.row is not None and link.relation not in buckets]
        if facts := facts + (self._content.words(row) if row in self._slots else []):
            return self._from_facts(facts)
        return self.vectors(np.array([row]))[0]

    def _from_facts(self, facts: list[int]) -> Floats:
        """intercept + Σ projection[fact], from the ridge regression that training fitted."""
        return self._arrays["intercept"] + self._arrays["projection"][np.array(facts, int)].sum(axis=0)

    def _estimate(self, facts: list[int]) -> Floats:
        vector = (
            self._from_facts(facts) + (math.log1p(len(facts)) - self._usual_size) * self._arrays["size_slope"]
        )
        if self._encoder.is_cosine:  # a regression shrinks, and this goes halfway back to length one
            direction = vector[: self._encoder.width]
            direction /= (direction @ direction + 1e-20) ** 0.25
        return vector

    def _place(self, rows: Ints) -> None:
        for row in rows[self.items.to_model(rows) == UNKNOWN].tolist():
            facts = [link.row for link in self._content.links(row).values() if link.row is not None]
            facts += self._content.words(row)
            if not facts and row not in self._slots:
                continue
            slot = self._slots.setdefault(row, len(self._slots))
            if slot == len(self._vectors):
                self._vectors = np.pad(self._vectors, ((0, slot), (0, 0)))
                self._priorities = np.pad(self._priorities, (0, slot), constant_values=np.nan)
            vector = self._estimate(facts)
            is_new = self._content.trained_row(row) is None
            self._vectors[slot] = vector if facts else 0
            self._priorities[slot] = 1e6 * is_new + vector @ self._arrays["mean_query"] if facts else np.nan
            self._contenders = None
