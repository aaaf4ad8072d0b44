"""Vectors for items that had no events at training, estimated from their facts."""

from itertools import repeat
from typing import Any

import numpy as np

from kgrec.bundle.format import Part
from kgrec.data.catalogue import UNKNOWN, Catalogue, ItemMap
from kgrec.kernels.arrays import Floats, Ints, Mask, Ragged, offsets_of
from kgrec.ranking.content import Content

from .encoder import UserEncoder
from .estimates import Described, Estimator

# So many are scored on every request, for a place near the top. The rest follow the pool.
MOST_CONTENDERS = 2_000


class NewItems:
    def __init__(
        self, catalogue: Catalogue, part: Part, content: Content, encoder: UserEncoder, items: ItemMap
    ) -> None:
        self.catalogue, self._content, self.items = catalogue, content, items
        self._arrays, self._encoder, self.estimator = part.arrays, encoder, Estimator(part, encoder)
        self._words: dict[int, Ints] = {}  # by slot
        self.mean = encoder.item_vectors.mean(axis=0)  # of the trained items
        self._slots: dict[int, int] = {}
        self._vectors = np.zeros((16, len(part.arrays["intercept"])), np.float32)
        self._priorities = np.full(16, np.nan)  # NaN where no known fact places the item
        self._contenders: tuple[Ints, Described] | None = None
        self._last_among: tuple[bytes | None, Any] = None, None
        self._place(np.arange(len(self.catalogue), dtype=np.int32))
        catalogue.on_redescribed.append(self._place)

    def among(self, rows: Ints) -> tuple[Ints, Described]:
        """Those of these catalogue rows that facts place, and their vectors."""
        rows = rows[self.items.to_model(rows) == UNKNOWN].astype(np.int32)
        if (key := rows.tobytes()) != self._last_among[0]:  # many users are asked about with one filter
            rows = rows[self.is_placed(rows)]
            self._last_among = key, (rows, self._described([self._slots[row] for row in rows.tolist()]))
        found: tuple[Ints, Described] = self._last_among[1]
        return found

    @property
    def contenders(self) -> tuple[Ints, Described]:
        """Items added since training, then those whose facts promise the most users."""
        if self._contenders is None:
            slots = np.argsort(-self._priorities, kind="stable")[:MOST_CONTENDERS]
            slots = slots[~np.isnan(self._priorities[slots])]
            self._contenders = (
                np.fromiter(self._slots, np.int32, len(self._slots))[slots],
                self._described(slots.tolist()),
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
            return self.estimator.subject(facts)
        return self.vectors(np.array([row]))[0]

    def _described(self, slots: list[int]) -> Described:
        words = [self._words[slot] for slot in slots]
        rows = np.concatenate([np.empty(0, np.int32), *words])
        return Described(self._vectors[slots], Ragged(offsets_of(list(map(len, words))), rows))

    def _place(self, rows: Ints) -> None:
        for row in rows[self.items.to_model(rows) == UNKNOWN].tolist():
            links = self._content.attribute_links(row).values()
            words = [link.row for link in links if link.row is not None] + self._content.words(row)
            facts = words + [
                link.row for link in self._content.triple_links(row).values() if link.row is not None
            ]
            if not facts and row not in self._slots:
                continue
            slot = self._slots.setdefault(row, len(self._slots))
            if slot == len(self._vectors):
                self._vectors = np.pad(self._vectors, ((0, slot), (0, 0)))
                self._priorities = np.pad(self._priorities, (0, slot), constant_values=np.nan)
            vector = self.estimator.vector(facts)
            self._words[slot] = np.array(words, np.int32)
            is_new = self._content.trained_row(row) is None
            self._vectors[slot] = vector if facts else 0
            self._priorities[slot] = 1e6 * is_new + vector @ self._arrays["mean_query"] if facts else np.nan
            self._contenders, self._last_among = None, (None, None)
