"""A history, boiled down to one weight for each item."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints, kernel, read_only
from ...feedback import Feedback
from ...history import Events
from ...rating.scale import Scale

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
        return _verdicts(self.weights, self.places)


def opinions_of(events: Events, feedback: Feedback, scale: Scale | None) -> Opinions:
    """Without a scale, the numbers in the rating column are counts, and say nothing about liking."""
    events = events[-10 * MOST_ITEMS :]
    low, high = scale or (np.nan, np.nan)
    items, ratings = read_only(events.items), read_only(events.ratings)
    items, weights, places = _summarise(
        items, feedback.type_weights(events), ratings, float(low), float(high)
    )
    return Opinions(items[-MOST_ITEMS:], weights[-MOST_ITEMS:], places[-MOST_ITEMS:])


@kernel()
def _summarise(
    items: Ints, type_weights: Floats, ratings: Floats, low: float, high: float
) -> tuple[Ints, Floats, Floats]:
    """The latest rating or dislike decides. Otherwise the strongest event does; it can lift a dislike."""
    order = np.argsort(items, kind="mergesort")
    is_last = np.zeros(len(items), np.bool_)
    weights, places = np.empty(len(items), np.float32), np.empty(len(items), np.float32)
    weight, place = 0.0, np.nan
    for position, event in enumerate(order):
        rated_at, strength = (ratings[event] - low) / (high - low), type_weights[event]
        if not np.isnan(rated_at):
            place = min(max(rated_at, 0.0), 1.0)
            weight = _weight_at(place)
        elif strength < 0:
            weight, place = strength, np.nan
        elif np.isnan(place) and (weight >= 0 or strength >= 1):
            weight = max(weight, strength)
        if position + 1 == len(order) or items[order[position + 1]] != items[event]:
            is_last[event], weights[event], places[event] = True, weight, place
            weight, place = 0.0, np.nan
    return items[is_last], weights[is_last], places[is_last]


@kernel()
def _verdicts(weights: Floats, places: Floats) -> Floats:
    verdicts = np.empty(len(weights), np.float32)
    for j, place in enumerate(places):
        verdicts[j] = place / PLACES[2] - 1 if place < PLACES[2] else np.sign(weights[j])
    return verdicts


@kernel()
def _weight_at(place: float) -> float:
    step = 0 if place < PLACES[1] else 1
    along = min((place - PLACES[step]) / (PLACES[step + 1] - PLACES[step]), 1.0)
    return PLACE_WEIGHTS[step] + along * (PLACE_WEIGHTS[step + 1] - PLACE_WEIGHTS[step])
