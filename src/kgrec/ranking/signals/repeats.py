"""The user's own items: how often and how lately they had each, and whether it is due again."""

from typing import NamedTuple

import numpy as np

from kgrec.kernels.arrays import Floats, Ints, Ragged
from kgrec.kernels.compiling import kernel
from kgrec.kernels.hash_tables import ANY_ROW, EMPTY, claimed, slot_of, table_size
from kgrec.kernels.matmul import dot
from kgrec.ranking.preferences import MOST_EVENTS
from kgrec.ranking.requests import Requests
from kgrec.rules.scored import best_unordered
from kgrec.schema.event_types import DAY

from .base import Column, Signal

HALF_LIVES = (0.3, 1.5, 6.0, np.inf)  # in visits
OWN, OF_USER = 10, 3  # how many columns describe the user's dealings with an item, and the user


class Tallies(NamedTuple):
    """Each request's own items in a hash table, with their features."""

    offsets: Ints  # [B + 1] of each request's slots
    keys: Ints
    features: Floats  # [slots, OWN]
    users: Floats  # [B, OF_USER]


class Repeats(Signal):
    columns = (
        # log(1 + visits with the item) at each half-life, and the share of all visits
        *(Column("last visit", 0.1), Column("few visits", 0.2), Column("many visits", 0.3), Column("all")),
        *(Column("share"), Column("seen", 0.1), Column("strength")),
        # log days since the last time; the same against the item's usual gap, and against the user's own
        *(Column("days since"), Column("due"), Column("due for them")),
        *(Column("user visits"), Column("user rate"), Column("user away"), Column("item rate")),
    )

    def candidates(self, requests: Requests, count: int) -> Ints:
        return _best(requests.once(self._tallies), self.blend, requests.hidden, count)

    def features(self, requests: Requests, items: Ints) -> Floats:
        return _features(requests.once(self._tallies), self.arrays["rates"], items)

    def _tallies(self, requests: Requests) -> Tallies:
        log, moments = requests.log, np.array([one.at for one in requests.each])
        events, weights = log.events, requests.feedback.weights.take(log.events.types)
        return Tallies(
            *_tally(
                log.offsets,
                events.items,
                events.timestamps,
                weights,
                moments,
                self.arrays["gaps"],
                self.arrays["span"].item(),
            )
        )


@kernel()
def _tally(
    offsets: Ints,
    items: Ints,
    times: Floats,
    weights: Floats,
    moments: Floats,
    usual_gaps: Floats,
    span: float,
) -> tuple[Ints, Ints, Floats, Floats]:
    """No time counts as longer than the span of the log, beyond which the ranker has seen nothing."""
    ends = np.zeros(len(offsets), np.int64)
    for user in range(len(moments)):
        ends[user + 1] = ends[user] + table_size(ANY_ROW, min(offsets[user + 1] - offsets[user], MOST_EVENTS))
    all_keys, features = np.full(ends[-1], EMPTY, np.int32), np.zeros((ends[-1], OWN), np.float32)
    users = np.zeros((len(moments), OF_USER), np.float32)
    for user, now in enumerate(moments):
        keys, own = all_keys[ends[user] : ends[user + 1]], features[ends[user] : ends[user + 1]]
        firsts, lasts, visit_of = np.empty(len(keys)), np.empty(len(keys)), np.zeros(len(keys), np.int32)
        visits, entries, distinct, when, fades = 0, 0, 0, np.inf, np.ones(len(HALF_LIVES))
        for event in range(
            offsets[user + 1] - 1, max(offsets[user], offsets[user + 1] - MOST_EVENTS) - 1, -1
        ):
            time = -np.inf if np.isnan(times[event]) else times[event]  # undated is long ago
            if time != when:
                for h in range(len(fades) if visits else 0):
                    fades[h] *= 0.5 ** (1 / HALF_LIVES[h])
                users[user, 2] = users[user, 2] if visits else _log_days(now - time, span)
                visits, when = visits + 1, time
            slot = int(claimed(keys, items[event], ANY_ROW))
            if not visit_of[slot]:
                distinct, lasts[slot] = distinct + 1, time
            if visit_of[slot] != visits:
                entries, visit_of[slot], firsts[slot] = entries + 1, visits, time
                for h in range(len(fades)):
                    own[slot, h] += fades[h]
            own[slot, 6] = max(own[slot, 6], min(weights[event], 1))
        users[user, 0], users[user, 1] = np.log1p(visits), (entries - distinct) / (entries + 5)
        for slot, item in enumerate(keys):
            if item != EMPTY:
                count, since = own[slot, 3], _log_days(now - lasts[slot], span)
                for h in range(len(fades)):
                    own[slot, h] = np.log1p(own[slot, h])
                own[slot, 4], own[slot, 5], own[slot, 7] = count / (visits + 1), 1, since
                own[slot, 8] = since - usual_gaps[item]
                own[slot, 9] = (
                    since - _log_days((lasts[slot] - firsts[slot]) / (count - 1), span) if count > 1 else 0
                )
    return ends, all_keys, features, users


@kernel(inline=True)
def _log_days(seconds: float, most: float) -> float:
    return np.log1p((max(seconds, 0) if seconds < most else most) / DAY)


@kernel()
def _best(tallies: Tallies, blend: Floats, hidden: Ragged, count: int) -> Ints:
    found = np.full((len(tallies.users), count), -1, np.int32)
    for user in range(len(found)):
        first, keys = tallies.offsets[user], tallies.keys[tallies.offsets[user] : tallies.offsets[user + 1]]
        is_open = keys != EMPTY
        for row in hidden.rows[hidden.offsets[user] : hidden.offsets[user + 1]]:
            is_open[slot_of(keys, row, ANY_ROW)] = False
        rows, scores, size = np.empty(len(keys), np.int32), np.empty(len(keys), np.float32), 0
        for slot, item in enumerate(keys):
            if is_open[slot]:
                rows[size], scores[size], size = item, dot(blend, tallies.features[first + slot]), size + 1
        for at, row in enumerate(best_unordered(scores[:size], rows[:size], count)):
            found[user, at] = row
    return found


@kernel()
def _features(tallies: Tallies, rates: Floats, items: Ints) -> Floats:
    features = np.empty((*items.shape, OWN + OF_USER + 1), np.float32)
    for user in range(len(items)):
        first, keys = tallies.offsets[user], tallies.keys[tallies.offsets[user] : tallies.offsets[user + 1]]
        for at in range(items.shape[1]):
            item = max(items[user, at], 0)
            slot = first + slot_of(keys, item, ANY_ROW)  # an empty slot holds zeros
            for column in range(OWN):
                features[user, at, column] = tallies.features[slot, column]
            for column in range(OF_USER):
                features[user, at, OWN + column] = tallies.users[user, column]
            features[user, at, -1] = rates[item]
    return features
