"""Blends what each part says of a pair into one rating and its interval, all in standard units."""

from typing import NamedTuple

import numpy as np

from kgrec.kernels.arrays import Floats
from kgrec.kernels.compiling import kernel

NARROWEST = 0.05
# The part that each row of `correction_terms` comes from.
TERM_PARTS = ("neighbours",) * 2 + ("sequence",) * 2 + ("graph",) * 2 + ("calibration",) * 6


class BlendInputs(NamedTuple):
    """Each field has one value for each pair."""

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
def estimates(inputs: BlendInputs, blend_weights: Floats, spread_weights: Floats, bounds: Floats) -> Floats:
    """Return each rating and half its interval's width, as [2, pairs].

    With no blend, equation 4 gives the rating.
    """
    found = np.empty((2, len(inputs.base)))
    added = (
        _weighted_sums(correction_terms(inputs), blend_weights) if len(blend_weights) else inputs.neighbours
    )
    for at in range(len(added)):
        found[0, at] = min(max(inputs.base[at] + added[at], bounds[0]), bounds[1])
    for at, half in enumerate(_weighted_sums(spread_terms(inputs, found[0]), spread_weights)):
        found[1, at] = max(half, NARROWEST)
    return found


@kernel()
def correction_terms(inputs: BlendInputs) -> Floats:
    """Return what is weighed and added to the base, as [pairs, terms].

    A part counts for more where the base is unsure.
    """
    terms = np.empty((len(inputs.base), len(TERM_PARTS)))
    for at, base in enumerate(inputs.base):
        doubt, from_mean = inputs.variance[at] / (inputs.variance[at] + 0.5), base - inputs.user_mean[at]
        neighbours, sequence, graph = inputs.neighbours[at], inputs.sequence[at] - base, inputs.graph[at]
        level = min(max(base, -2.5), 2.5)  # a cubic must not be followed far beyond the data
        parts = neighbours, neighbours * doubt, sequence, sequence * doubt, graph, graph * doubt
        calibration = 1.0, level, level**2, level**3, from_mean, from_mean * inputs.user_spread[at]
        for k, term in enumerate(parts + calibration):
            terms[at, k] = term
    return terms


@kernel()
def spread_terms(inputs: BlendInputs, ratings: Floats) -> Floats:
    """Return the [pairs, terms] whose weighted sum is half the interval's width."""
    terms = np.empty((len(ratings), 8))
    for at, rating in enumerate(ratings):
        spreads = inputs.user_spread[at], inputs.item_spread[at], np.sqrt(inputs.variance[at])
        scarcity = 1 / np.sqrt(inputs.user_size[at]), 1 / np.sqrt(inputs.item_size[at] + 1)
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
