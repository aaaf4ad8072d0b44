"""Estimates how much a user wants an item that has no events, from the item's facts and words alone.

estimate = a × (user vector · item vector) + b × likeness + c

The item's vector comes from a ridge regression on its facts. The likeness is the TF-IDF cosine of its
attributes and words with those of the user's items. Training fits a, b and c, so that an estimate is on the
scale of a trained item's product.
"""

import math
from typing import NamedTuple

import numpy as np

from kgrec.bundle.format import Part
from kgrec.bundle.item_facts import ATTRIBUTE, trained_facts
from kgrec.kernels.arrays import Floats, Ints, Ragged, read_only
from kgrec.kernels.compiling import kernel
from kgrec.kernels.hash_tables import claimed, slot_of, table
from kgrec.kernels.matmul import dots

from .encoder import UserEncoder

LATEST_EVENTS = 300


class Described(NamedTuple):
    """Some items without events."""

    vectors: Floats
    words: Ragged  # each one's attribute values and words, as rows among the facts


class Estimator:
    def __init__(self, content: Part, encoder: UserEncoder) -> None:
        self._arrays, self._usual_size, self._encoder = content.arrays, content.info["usual_size"], encoder
        self._facts = *map(read_only, trained_facts(content)), read_only(content.arrays["relations"])
        self.mix: tuple[float, float, float] = tuple(content.info["mix"])

    def subject(self, facts: list[int]) -> Floats:
        """Return intercept + Σ projection[fact], from the ridge regression that training fitted."""
        return self._arrays["intercept"] + self._arrays["projection"][np.array(facts, int)].sum(axis=0)

    def vector(self, facts: list[int]) -> Floats:
        """Return the subject, moved by the number of facts: well-known items have more."""
        vector = (
            self.subject(facts) + (math.log1p(len(facts)) - self._usual_size) * self._arrays["size_slope"]
        )
        if self._encoder.is_cosine:  # a regression shrinks, and this goes halfway back to length one
            direction = vector[: self._encoder.width]
            direction /= (direction @ direction + 1e-20) ** 0.25
        return vector

    def likeness(self, liked: Ints, words: Ragged) -> Floats:
        offsets, facts, idf, relations = self._facts
        return _likeness(offsets, facts, idf, relations, read_only(liked[-LATEST_EVENTS:]), words)

    def estimates(self, user: Floats, liked: Ints, items: Described) -> Floats:
        """`liked` holds the model's rows of the user's events that speak for their items."""
        of_product, of_likeness, constant = self.mix
        products = dots(items.vectors, np.arange(len(items.vectors), dtype=np.int32), user)
        if not of_likeness:
            return products
        return of_product * products + of_likeness * self.likeness(liked, items.words) + constant


@kernel()
def _likeness(offsets: Ints, facts: Ints, idf: Floats, relations: Ints, liked: Ints, words: Ragged) -> Floats:
    """An item's attributes and words come before its triples."""
    ends, entries = np.empty(len(liked), np.int64), 0
    for j, item in enumerate(liked):
        ends[j] = offsets[item]
        while ends[j] < offsets[item + 1] and relations[ends[j]] == ATTRIBUTE:
            ends[j] += 1
        entries += ends[j] - offsets[item]
    keys = table(len(idf), entries)
    profile, profile_squares = np.zeros(len(keys), np.float32), 1e-12
    for j, item in enumerate(liked):
        squares = 1e-12
        for entry in range(offsets[item], ends[j]):
            squares += idf[facts[entry]] ** 2
        for entry in range(offsets[item], ends[j]):
            slot, added = claimed(keys, facts[entry], len(idf)), idf[facts[entry]] / np.sqrt(squares)
            profile_squares += added * (2 * profile[slot] + added)
            profile[slot] += added
    cosines = np.empty(len(words.offsets) - 1, np.float32)
    for at in range(len(cosines)):
        shared, squares = 0.0, 1e-12
        for fact in words.rows[words.offsets[at] : words.offsets[at + 1]]:
            shared, squares = (
                shared + idf[fact] * profile[slot_of(keys, fact, len(idf))],
                squares + idf[fact] ** 2,
            )
        cosines[at] = shared / np.sqrt(squares * profile_squares)
    return cosines
