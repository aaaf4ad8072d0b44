"""Boils histories down to one weight for each item, under the four weightings that signals read."""

from typing import NamedTuple, Self

import numpy as np

from kgrec.data.feedback import Feedback
from kgrec.data.history import Events, Log
from kgrec.data.scale import Scale
from kgrec.kernels.arrays import Floats, Ints, offsets_of, read_only
from kgrec.kernels.compiling import kernel
from kgrec.kernels.hash_tables import ANY_ROW, EMPTY, claimed, table

MOST_ITEMS = 2_000  # the latest; older ones change little, and would make a long history slow
MOST_EVENTS = 10 * MOST_ITEMS
# A rating's weight, by its place on the scale: one star of five counts against, three or more for, and two
# say only that such items draw the user's attention.
PLACES, PLACE_WEIGHTS = (0.0, 0.25, 0.5), (-0.3, 0.3, 1.0)
# A history is read as it is, with half-lives of 15 items and of 3, and by centred rating.
WEIGHTINGS = ("all", "recent", "latest", "rated")
HALF_LIVES = (15.0, 3.0)
FADED = 1e-3


class Preferences(NamedTuple):
    """Each user's distinct items, in the order of their last events, one user after another."""

    offsets: Ints  # [users + 1]
    items: Ints
    places: Floats  # the latest rating, from 0 to 1; NaN for none
    verdicts: Floats  # from −1 for disliked to 1 for liked; two stars of five are half a dislike
    visits: Ints  # [entries, 2] the positions in the history at which each entry's visit starts and stops
    weightings: Floats  # [entries, WEIGHTINGS]

    @classmethod
    def of(cls, log: Log, feedback: Feedback, scale: Scale | None) -> Self:
        """Without a scale, the numbers in the rating column are counts, and say nothing about liking."""
        events, (low, high) = log.events, scale or (np.nan, np.nan)
        offsets, items, ratings, times, types = map(read_only, (log.offsets, *events.columns().values()))
        return cls(
            *_summarise(offsets, items, ratings, times, types, feedback.weights, float(low), float(high))
        )

    @classmethod
    def of_one(cls, events: Events, feedback: Feedback, scale: Scale | None) -> Self:
        return cls.of(Log(offsets_of([len(events)]), events), feedback, scale)

    @property
    def weights(self) -> Floats:
        """A plain event weighs 1, and a dislike less than 0."""
        return self.weightings[:, 0]

    def span(self, user: int) -> slice:
        return slice(self.offsets.item(user), self.offsets.item(user + 1))


@kernel()
def _summarise(
    offsets: Ints,
    items: Ints,
    ratings: Floats,
    times: Floats,
    types: Ints,
    type_weights: Floats,
    low: float,
    high: float,
) -> tuple[Ints, Ints, Floats, Floats, Ints, Floats]:
    size = 0
    for user in range(len(offsets) - 1):
        size += min(offsets[user + 1] - offsets[user], MOST_ITEMS)
    ends, kept = np.zeros(len(offsets), np.int64), np.empty(size, np.int32)
    places, verdicts = np.empty(size, np.float32), np.empty(size, np.float32)
    visits, weightings = np.empty((size, 2), np.int32), np.empty((size, len(WEIGHTINGS)), np.float32)
    for user in range(len(offsets) - 1):
        own = slice(max(offsets[user], offsets[user + 1] - MOST_EVENTS), offsets[user + 1])
        lasts, weights, rated_at = _decide(items[own], ratings[own], types[own], type_weights, low, high)
        start = ends[user]
        stop = ends[user + 1] = start + len(lasts)
        last_times = np.empty(len(lasts))
        for j, last in enumerate(lasts):
            kept[start + j], last_times[j] = items[own.start + last], times[own.start + last]
            places[start + j] = place = rated_at[j]
            verdicts[start + j] = place / PLACES[2] - 1 if place < PLACES[2] else np.sign(weights[j])
        _find_visits(last_times, visits[start:stop])
        _weigh(weights, rated_at, visits[start:stop], weightings[start:stop])
    size = ends[-1]
    return ends, kept[:size], places[:size], verdicts[:size], visits[:size], weightings[:size]


@kernel()
def _decide(
    items: Ints, ratings: Floats, types: Ints, type_weights: Floats, low: float, high: float
) -> tuple[Ints, Floats, Floats]:
    """Return each distinct item's last event, its weight and its place on the rating scale.

    The latest rating or dislike decides. Otherwise the strongest event does, and it can lift a dislike.
    """
    keys = table(ANY_ROW, len(items))
    weights, places = np.zeros(len(keys), np.float32), np.full(len(keys), np.nan, np.float32)
    slots = np.empty(len(items), np.uint32)
    for event in range(len(items)):
        slot = slots[event] = claimed(keys, items[event], ANY_ROW)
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
    for event in range(len(slots) - 1, -1, -1):
        slot = slots[event]
        if at and keys[slot] != EMPTY:
            at -= 1
            kept[0][at], kept[1][at], kept[2][at], keys[slot] = event, weights[slot], places[slot], EMPTY
    return kept[0][at:], kept[1][at:], kept[2][at:]


@kernel(inline=True)
def _weight_at(place: float) -> float:
    step = 0 if place < PLACES[1] else 1
    along = min((place - PLACES[step]) / (PLACES[step + 1] - PLACES[step]), 1.0)
    return PLACE_WEIGHTS[step] + along * (PLACE_WEIGHTS[step + 1] - PLACE_WEIGHTS[step])


@kernel(inline=True)
def _find_visits(times: Floats, visits: Ints) -> None:
    """Entries of one time are one visit, and so are all those without a time."""
    start = 0
    for stop in range(1, len(times) + 1):
        if stop == len(times) or not (times[stop] == times[start] or np.isnan(times[stop])):
            for j in range(start, stop):
                visits[j, 0], visits[j, 1] = start, stop
            start = stop


@kernel(inline=True)
def _weigh(weights: Floats, places: Floats, visits: Ints, weightings: Floats) -> None:
    """The items of a visit share the mean of its recencies, so that their order changes nothing."""
    total, rated = 0.6, 1
    for place in places:
        if not np.isnan(place):
            total, rated = total + place, rated + 1
    stop, slow, fast = len(weights), 1.0, 1.0
    while stop:
        start, slow_mean, fast_mean = visits[stop - 1, 0], 0.0, 0.0
        for _ in range(start, stop):
            slow_mean, fast_mean = slow_mean + slow / (stop - start), fast_mean + fast / (stop - start)
            slow, fast = slow * 0.5 ** (1 / HALF_LIVES[0]), fast * 0.5 ** (1 / HALF_LIVES[1])
            slow, fast = slow * (slow > FADED), fast * (fast > FADED)
        for j in range(start, stop):
            weightings[j, 0], weightings[j, 1] = weights[j], weights[j] * slow_mean
            weightings[j, 2] = weights[j] * fast_mean
            weightings[j, 3] = 0 if np.isnan(places[j]) else places[j] - total / rated
        stop = start
