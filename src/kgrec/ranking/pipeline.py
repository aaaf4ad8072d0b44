"""The two stages of `auto`. Serving and the fitting of the ranker both come through here.

Some signals propose candidates, and a blend of their features keeps the best hundred. The ranker then
orders those by the features of every signal.
"""

import math
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from kgrec.bundle.format import Part
from kgrec.bundle.parts import ATTRIBUTES, CONTENT, KDGAT, RANKER, signal_part
from kgrec.kernels.arrays import Floats, Ints, read_only
from kgrec.kernels.compiling import kernel
from kgrec.kernels.hash_tables import ANY_ROW, EMPTY, slot_of, table
from kgrec.rules.scored import best_unordered

from .kdgat.encoder import UserEncoder
from .kdgat.retrieval import Index
from .kdgat.user_vectors import UserVectors
from .ranker import Ranker
from .requests import Requests
from .signals.base import Column, Context, Signal
from .signals.registry import SIGNALS

SHORTLIST = 100
# Signals share the candidates by their weight in the blend.
CANDIDATES, FEWEST_CANDIDATES, MOST_CANDIDATES = 300, 30, 120


class Shortlists(NamedTuple):
    items: Ints  # [B, SHORTLIST] in no order, padded with −1
    features: Floats  # [B, SHORTLIST, columns]


def columns_of(signals: Iterable[str]) -> dict[str, Column]:
    """Return these signals' columns by their full names. Those of the first stage come first."""
    return {f"{name} {c.name}": c for name in _in_order(signals) for c in SIGNALS[name].serve.columns}


def _in_order(signals: Iterable[str]) -> list[str]:
    return sorted(signals, key=lambda name: not SIGNALS[name].serve.proposes())


class Pipeline:
    def __init__(self, parts: Mapping[str, Part], index: Index) -> None:
        info = parts[RANKER].info
        self.users = UserVectors(UserEncoder(parts[KDGAT]), parts[ATTRIBUTES], info["has_times"])
        self.columns = columns_of(info["signals"])
        self.ranker = Ranker.stored_in(parts[RANKER], self.columns)
        blend = read_only(np.array([info["blend"].get(name, 0) for name in self.columns], np.float32))
        context, names = (
            Context(self.users, index, parts[CONTENT], info["has_times"]),
            _in_order(info["signals"]),
        )
        ends = [0, *accumulate(len(SIGNALS[name].serve.columns) for name in names)]
        self._spans = dict(zip(names, map(slice, ends, ends[1:]), strict=True))
        self.signals: dict[str, Signal] = {
            name: SIGNALS[name].serve(parts[signal_part(name)], context, blend[span])
            for name, span in self._spans.items()
        }
        weights = {
            name: sum(c.prior(info["has_times"]) or 0 for c in signal.columns)
            for name, signal in self.signals.items()
            if signal.proposes()
        }
        self._counts = {
            name: min(
                max(math.ceil(CANDIDATES * w / sum(weights.values())), FEWEST_CANDIDATES), MOST_CANDIDATES
            )
            for name, w in weights.items()
        }
        self._blend = blend[: ends[len(weights)]]

    def shortlists(self, requests: Requests) -> Shortlists:
        proposed = [self.signals[name].candidates(requests, count) for name, count in self._counts.items()]
        candidates = _distinct(np.concatenate(proposed, axis=1))
        features = tuple(self.signals[name].features(requests, candidates) for name in self._counts)
        found = Shortlists(*_shortlisted(candidates, features, self._blend, len(self.columns)))
        for name, signal in self.signals.items():
            if name not in self._counts:
                found.features[..., self._spans[name]] = signal.features(requests, found.items)
        return found

    def features(self, requests: Requests, items: Ints) -> Floats:
        """Return every column for any items, [B, C, columns]."""
        return np.concatenate([signal.features(requests, items) for signal in self.signals.values()], axis=2)

    def blended(self, requests: Requests, items: Ints) -> Floats:
        """Return the first stage's score of any items, [B, C]."""
        features = tuple(self.signals[name].features(requests, items) for name in self._counts)
        return _blended(features, self._blend)

    def contributions(self, requests: Requests, position: int, items: Ints, features: Floats) -> Floats:
        """Return what each entry of one history adds to each item's score, to first order: [C, history]."""
        slopes, span = self.ranker.slopes(features), requests.preferences.span(position)
        total = np.zeros((len(items), span.stop - span.start), np.float32)
        for name, signal in self.signals.items():
            if (
                added := signal.contributions(requests, position, items, slopes[:, self._spans[name]])
            ) is not None:
                total += added
        return total


@kernel()
def _distinct(proposed: Ints) -> Ints:
    distinct, keys, widest = np.full(proposed.shape, -1, np.int32), table(ANY_ROW, proposed.shape[1]), 0
    for user in range(len(proposed)):
        keys[:], size = EMPTY, 0
        for item in proposed[user]:
            slot = slot_of(keys, max(item, 0), ANY_ROW)
            if item >= 0 and keys[slot] == EMPTY:
                keys[slot] = distinct[user, size] = item
                size += 1
        widest = max(widest, size)
    return distinct[:, :widest].copy()


@kernel()
def _blended(features: tuple[Floats, ...], blend: Floats) -> Floats:
    scores, first = np.zeros(features[0].shape[:2], np.float32), 0
    for block in features:
        weights = blend[first : first + block.shape[2]]
        for user in range(len(scores)):
            for at in range(scores.shape[1]):
                for column in range(len(weights)):
                    scores[user, at] += block[user, at, column] * weights[column]
        first += len(weights)
    return scores


@kernel()
def _shortlisted(
    candidates: Ints, features: tuple[Floats, ...], blend: Floats, width: int
) -> tuple[Ints, Floats]:
    items, scores = np.full((len(candidates), SHORTLIST), -1, np.int32), _blended(features, blend)
    kept = np.zeros((len(candidates), SHORTLIST, width), np.float32)
    for user in range(len(candidates)):
        rows, size = candidates[user], np.count_nonzero(candidates[user] >= 0)
        at = 0
        for place, row in enumerate(best_unordered(scores[user, :size], rows[:size], SHORTLIST)):
            while rows[at] != row:  # they come in the candidates' order
                at += 1
            items[user, place], first = row, 0
            for block in features:
                for column in range(block.shape[2]):
                    kept[user, place, first + column] = block[user, at, column]
                first += block.shape[2]
    return items, kept
