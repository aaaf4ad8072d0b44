"""A history, boiled down to one weight for each item."""

from typing import NamedTuple

import numpy as np

from kgrec.data.feedback import Feedback
from kgrec.data.history import Events
from kgrec.data.scale import Scale
from kgrec.kernels.arrays import Floats, Ints, read_only
from kgrec.kernels.compiling import kernel
from kgrec.kernels.hash_tables import ANY_ROW, EMPTY, claimed, table

MOST_ITEMS = 2_000  # the latest; older ones change little, and would make a long history slow
# A rating's weight, by its place on the scale: one star of five counts against, three or more for, and two
# say only that such items draw the user's attention.
PLACES, PLACE_WEIGHTS = (0.0, 0.25, 0.5), (-0.3, 0.3, 1.0)


class Opinions(NamedTuple):
    """Distinct items, in the order of their last events."""

    items: Ints
    weights: Floats  # 1 for a plain event; negative for a dislike
    places: Floats  # the latest rating, from 0 to 1; NaN for none

    def verdicts(self) -> Floats:
        """From −1 for disliked to 1 for liked. Two stars of five are half a dislike."""
        return verdicts_of(self.weights, self.places)


def opinions_of(events: Events, feedback: Feedback, scale: Scale | None) -> Opinions:
    """Without a scale, the numbers in the rating column are counts, and say nothing about liking."""
    low, high = scale or (np.nan, np.nan)
    columns = read_only(events.items), read_only(events.ratings), read_only(events.types)
    return Opinions(*_summarise(*columns, feedback.weights, float(low), float(high)))


@kernel()
def _summarise(
    items: Ints, ratings: Floats, types: Ints, type_weights: Floats, low: float, high: float
) -> tuple[Ints, Floats, Floats]:
    """The latest rating or dislike decides. Otherwise the strongest event does; it can lift a dislike."""
    first = max(len(items) - 10 * MOST_ITEMS, 0)
    keys = table(ANY_ROW, len(items) - first)
    weights, places = np.zeros(len(keys), np.float32), np.full(len(keys), np.nan, np.float32)
    slots = np.empty(len(items) - first, np.uint32)
    for event in range(first, len(items)):
        slot = slots[event - first] = claimed(keys, items[event], ANY_ROW)
        rated_at, strength = (ratings[event] - low) / (high - low), type_weights[types[event]]
        if not np.isnan(rated_at):
            places[slot] = place = min(max(rated_at, 0.0), 1.0)
            weights[slot] = _weight_at(place)
        elif strength < 0:
            weights[slot], places[slot] = strength, np.nan
        elif np.isnan(places[slot]) and (weights[slot] >= 0 or strength >= 1):
            weights[slot] = max(weights[slot], strength)
    at = most = min(len(slots), MOST_ITEMS)
    kept = np.empty(most, np.int32), np.empty(most, np.float32), np.empty(most, np.float32)
    for slot in slots[::-1]:
        if at and keys[slot] != EMPTY:
            at -= 1
            kept[0][at], kept[1][at], kept[2][at], keys[slot] = keys[slot], weights[slot], places[slot], EMPTY
    return kept[0][at:], kept[1][at:], kept[2][at:]


@kernel()
def verdicts_of(weights: Floats, places: Floats) -> Floats:
    verdicts = np.empty(len(weights), np.float32)
    for j, place in enumerate(places):
        verdicts[j] = place / PLACES[2] - 1 if place < PLACES[2] else np.sign(weights[j])
    return verdicts


@kernel(inline=True)
def _weight_at(place: float) -> float:
    step = 0 if place < PLACES[1] else 1
    along = min((place - PLACES[step]) / (PLACES[step + 1] - PLACES[step]), 1.0)
    return PLACE_WEIGHTS[step] + along * (PLACE_WEIGHTS[step + 1] - PLACE_WEIGHTS[step])
