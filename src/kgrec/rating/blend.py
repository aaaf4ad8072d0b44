"""From what each part says of a pair to one rating and its interval. All in standard units."""

from typing import NamedTuple

import numpy as np

from kgrec.kernels.arrays import Floats
from kgrec.kernels.compiling import kernel

NARROWEST = 0.05
# The part that each row of `correction_terms` comes from.
TERM_PARTS = ("neighbours",) * 2 + ("sequence",) * 2 + ("graph",) * 2 + ("calibration",) * 6


class Signals(NamedTuple):
    """One value for each pair."""

    base: Floats  # the factor model's estimate, or the user's mean
    neighbours: Floats  # equation 4's quotient
    sequence: Floats  # the LSTM's estimate
    graph: Floats
    variance: Floats  # of the base
    user_mean: Floats
    user_spread: Floats
    user_size: Floats
    item_mean: Floats
    item_spread: Floats
    item_size: Floats


@kernel()
def estimates(signals: Signals, blend_weights: Floats, spread_weights: Floats, bounds: Floats) -> Floats:
    """[2, pairs]: the rating and half its interval's width. With no blend, the rating is equation 4 alone."""
    found = np.empty((2, len(signals.base)))
    added = (
        _weighted_sums(correction_terms(signals), blend_weights) if len(blend_weights) else signals.neighbours
    )
    for at in range(len(added)):
        found[0, at] = min(max(signals.base[at] + added[at], bounds[0]), bounds[1])
    for at, half in enumerate(_weighted_sums(spread_terms(signals, found[0]), spread_weights)):
        found[1, at] = max(half, NARROWEST)
    return found


@kernel()
def correction_terms(signals: Signals) -> Floats:
    """[pairs, terms]: what is weighed and added to the base. A part counts for more where that is unsure."""
    terms = np.empty((len(signals.base), len(TERM_PARTS)))
    for at, base in enumerate(signals.base):
        doubt, from_mean = signals.variance[at] / (signals.variance[at] + 0.5), base - signals.user_mean[at]
        neighbours, sequence, graph = signals.neighbours[at], signals.sequence[at] - base, signals.graph[at]
        level = min(max(base, -2.5), 2.5)  # a cubic must not be followed far beyond the data
        parts = neighbours, neighbours * doubt, sequence, sequence * doubt, graph, graph * doubt
        calibration = 1.0, level, level**2, level**3, from_mean, from_mean * signals.user_spread[at]
        for k, term in enumerate(parts + calibration):
            terms[at, k] = term
    return terms


@kernel()
def spread_terms(signals: Signals, ratings: Floats) -> Floats:
    """[pairs, terms]: their weighted sum is half the interval's width."""
    terms = np.empty((len(ratings), 8))
    for at, rating in enumerate(ratings):
        spreads = signals.user_spread[at], signals.item_spread[at], np.sqrt(signals.variance[at])
        scarcity = 1 / np.sqrt(signals.user_size[at]), 1 / np.sqrt(signals.item_size[at] + 1)
        for k, term in enumerate((1.0, rating, rating**2) + spreads + scarcity):  # noqa: RUF005 (numba)
            terms[at, k] = term
    return terms


@kernel()
def _weighted_sums(terms: Floats, weights: Floats) -> Floats:
    """Unlike BLAS, it gives a pair the same bits whichever pairs come with it."""
    sums = np.zeros(len(terms))
    for at in range(len(terms)):
        for k in range(len(weights)):
            sums[at] += terms[at, k] * weights[k]
    return sums
