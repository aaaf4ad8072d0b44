"""From what each part says of a pair to one rating and its interval. All in standard units."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats

COVERAGE = 0.8
NARROWEST = 0.05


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


def corrections(signals: Signals) -> dict[str, list[Floats]]:
    """The terms that are weighed and added to the base, by part. Each counts for more where it is unsure."""
    base, doubt = signals.base, signals.variance / (signals.variance + 0.5)
    sequence, from_mean = signals.sequence - base, base - signals.user_mean
    leaning = from_mean, from_mean * signals.user_spread
    level = base.clip(-2.5, 2.5)  # a cubic must not be followed far beyond the data
    return {
        "neighbours": [signals.neighbours, signals.neighbours * doubt],
        "sequence": [sequence, sequence * doubt],
        "graph": [signals.graph, signals.graph * doubt],
        "calibration": [np.ones_like(base), level, level * level, level * level * level, *leaning],
    }


def spread_terms(signals: Signals, ratings: Floats) -> list[Floats]:
    """The terms whose weighted sum is half the interval's width."""
    return [
        np.ones_like(ratings),
        ratings,
        ratings * ratings,
        signals.user_spread,
        signals.item_spread,
        np.sqrt(signals.variance),
        1 / np.sqrt(signals.user_size),
        1 / np.sqrt(signals.item_size + 1),
    ]


def weighted_sum(terms: list[Floats], weights: Floats) -> Floats:
    """Term by term, so that a pair's sum does not depend on the pairs beside it."""
    total: Floats = sum(map(np.multiply, terms, weights), np.zeros_like(terms[0]))
    return total


def blended(signals: Signals, weights: Floats) -> Floats:
    """With no weights, equation 4 alone."""
    if not len(weights):
        return signals.base + signals.neighbours
    terms = [term for part in corrections(signals).values() for term in part]
    return signals.base + weighted_sum(terms, weights)


def half_widths(signals: Signals, ratings: Floats, weights: Floats) -> Floats:
    return np.maximum(weighted_sum(spread_terms(signals, ratings), weights), NARROWEST)
