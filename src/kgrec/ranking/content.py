"""The facts of each item: its attributes as they are now, and its triples as they were at training."""

import json
import sys
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from kgrec.bundle.format import Part
from kgrec.bundle.item_facts import ATTRIBUTE, attribute_key, trained_facts, word_keys
from kgrec.bundle.texts import Vocabulary
from kgrec.data.catalogue import Catalogue, ItemMap
from kgrec.data.facts import FactScheme
from kgrec.kernels.arrays import Floats, Ints

CACHED_ITEMS = 10_000


class Link(NamedTuple):
    """An edge from an item."""

    relation: str
    entity: str
    is_attribute: bool
    row: int | None  # among the facts that training knew
    rarity: float  # IDF


class Content:
    def __init__(self, catalogue: Catalogue, part: Part | None, items: ItemMap | None) -> None:
        self._catalogue, self._part, self._items = catalogue, part, items
        self.scheme = FactScheme(part.info["buckets"] if part else {})
        self._attributes = lru_cache(CACHED_ITEMS)(self._of_attributes)
        self.triple_links = lru_cache(CACHED_ITEMS)(self._of_triples)
        if part:
            self._names, self._unsold = (
                Vocabulary(part.arrays, "names"),
                Vocabulary(part.arrays, "unsold_ids"),
            )
            self.trained_facts = trained_facts(part)
            self._highest_rarity = float(part.arrays["idf"].max(initial=1))

    def links(self, row: int) -> dict[str, Link]:
        """A catalogue row's edges, by the key of what they lead to."""
        return self.attribute_links(row) | self.triple_links(row)

    def attribute_links(self, row: int) -> dict[str, Link]:
        return self._attributes(state.attributes if (state := self._catalogue.states[row]) else None)

    def words(self, row: int) -> list[int]:
        """Return the rows, among the facts that training knew, of the words in an item's present title."""
        found = map(self._names.find, word_keys(self._catalogue.title(row))) if self._part else ()
        return [fact for fact in found if fact is not None]

    def attribute_cosines(self, rows: Ints) -> Floats:
        """[rows, rows], over the items' attribute values."""
        links = [self.attribute_links(row) for row in rows.tolist()]
        sizes = np.array(list(map(len, links)), np.int32)
        keys = np.fromiter(map(hash, chain.from_iterable(links)), np.int64)
        _, values, having = np.unique(keys, return_inverse=True, return_counts=True)
        # The values that only one item has share a first column, which is left out.
        columns = np.where(having > 1, np.cumsum(having > 1), 0)[values]
        table = np.zeros((len(rows), columns.max(initial=0) + 1), np.float32)
        table[np.repeat(np.arange(len(rows)), sizes), columns] = np.repeat(
            np.maximum(sizes, 1) ** -0.5, sizes
        )
        cosines: Floats = table[:, 1:] @ table[:, 1:].T
        np.fill_diagonal(cosines, sizes > 0)
        return cosines

    def trained_row(self, row: int) -> int | None:
        """Where training stored the item's facts: its items first, then those that had no events."""
        if self._items is None:
            return None
        if (found := int(self._items.to_model(np.array(row)))) >= 0:
            return found
        unsold = self._unsold.find(self._catalogue.ids[row])
        return None if unsold is None else len(self._items.to_catalogue) + unsold

    def _of_attributes(self, attributes: str | None) -> dict[str, Link]:
        links = {}
        for name, value in self.scheme.facts(json.loads(attributes or "{}")):
            key, fact, rarity = attribute_key(name, value), None, 1.0
            if self._part:
                fact = self._names.find(key)
                rarity = self._highest_rarity if fact is None else float(self._part.arrays["idf"][fact])
            links[key] = Link(name, value, True, fact, rarity)
        return _rarest_first(links)

    def _of_triples(self, row: int) -> dict[str, Link]:
        if self._part is None or (trained := self.trained_row(row)) is None:
            return {}
        (offsets, facts, idf), names = self.trained_facts, self._part.info["relations"]
        span = slice(offsets[trained], offsets[trained + 1])
        links = {
            (key := self._names[fact]): Link(names[relation], key[1:], False, fact, float(idf[fact]))
            for fact, relation in zip(
                facts[span].tolist(), self._part.arrays["relations"][span].tolist(), strict=True
            )
            if relation != ATTRIBUTE
        }
        return _rarest_first(links)


def _rarest_first(links: dict[str, Link]) -> dict[str, Link]:
    """Items share the keys' strings, which saves memory and makes them quick to compare."""
    return {sys.intern(key): links[key] for key in sorted(links, key=lambda key: -links[key].rarity)}
