"""What completes an order: the items that shared orders with some others, as of training."""

from collections.abc import Sequence

import numpy as np

from kgrec.bundle.format import Part
from kgrec.data.catalogue import Catalogue, ItemMap
from kgrec.kernels.arrays import Floats, Ints, Mask, rows_of
from kgrec.rules.scored import NOTHING, Scored, best
from kgrec.rules.search import WORD

from .model import POOL

# Titles that share so many words, and so much of the longer one, name one thing in two colours or sizes.
FEWEST_SHARED_WORDS, SHARED_WORDS = 2, 0.6


class Together:
    """Rows are the catalogue's."""

    def __init__(self, part: Part, catalogue: Catalogue, items: ItemMap) -> None:
        self._arrays, self._catalogue, self._items = part.arrays, catalogue, items

    def with_all(self, anchors: Ints) -> tuple[Scored, dict[int, int]]:
        """Return the best by the sum of their log lifts, the first at 1, and each one's strongest anchor."""
        anchors, model_rows = self._items.among(anchors)
        starts, stops = self._arrays["offsets"][model_rows], self._arrays["offsets"][model_rows + 1]
        entries = np.concatenate([NOTHING.rows, *map(np.arange, starts, stops)])
        others, lifts = (
            self._items.to_catalogue[self._arrays["columns"][entries]],
            self._arrays["values"][entries],
        )
        rows, places = np.unique(others, return_inverse=True)
        summed = Scored(rows, np.bincount(places, lifts)).at(~np.isin(rows, anchors))
        found = best(summed, POOL, self._catalogue.id_order)
        order = np.argsort(lifts, kind="stable")
        sources = dict(
            zip(others[order].tolist(), anchors.repeat(stops - starts)[order].tolist(), strict=True)
        )
        return Scored(found.rows, found.scores / found.scores.max(initial=1e-9)), sources

    def complements_first(self, anchors: Ints, items: Scored) -> Scored:
        """Move behind the others each item that only varies an anchor, or an item before it."""
        rows = np.concatenate([anchors, items.rows]).tolist()
        varies = _variants([self._catalogue.title(row) or "" for row in rows], len(anchors))
        leads = np.arange(len(rows)) < len(anchors)
        for at, alike in enumerate(varies, len(anchors)):
            leads[at] = not alike.dot(leads)
        return items.at(leads[len(anchors) :]).then(items.at(~leads[len(anchors) :]))


def _variants(titles: Sequence[str], first: int) -> Mask:
    """Return which titles vary which, [those from `first`, all]. Part 2 of a series does not vary part 1."""
    words = [set(WORD.findall(title.casefold())) for title in titles]
    columns = {word: column for column, word in enumerate({word for own in words for word in own})}
    table = np.zeros((len(words), len(columns)), np.float32)
    owners = rows_of(np.cumsum([0, *map(len, words)]))
    table[owners, [columns[word] for own in words for word in own]] = 1

    def overlap(table: Floats) -> tuple[Floats, Floats]:
        sizes = table.sum(axis=1)
        return table[first:] @ table.T, np.maximum.outer(sizes[first:], sizes)

    shared, longer = overlap(table)
    shared_text, longer_text = overlap(table[:, [not word.isdigit() for word in columns]])
    is_sequel = (shared_text == longer_text) & (shared < longer)
    found: Mask = (shared >= FEWEST_SHARED_WORDS) & (shared / SHARED_WORDS > longer - 1e-3) & ~is_sequel
    return found
