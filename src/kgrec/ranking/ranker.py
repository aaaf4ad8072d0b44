"""The second stage: score = x·w + ReLU(x W₁ + b) · w₂. A plain blend has no hidden units."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from kgrec.bundle.format import Part
from kgrec.kernels.arrays import Floats
from kgrec.kernels.compiling import kernel
from kgrec.kernels.matmul import dot, times


class Ranker(NamedTuple):
    linear: Floats  # [features]
    inner: Floats  # [features, hidden]
    bias: Floats  # [hidden]
    outer: Floats  # [hidden]

    @classmethod
    def stored_in(cls, part: Part, columns: Iterable[str]) -> Self:
        """Read the weights of these columns by name. A column that the part lacks weighs nothing."""
        rows = {name: row for row, name in enumerate(part.info["columns"])}
        wanted, arrays = [rows.get(name, -1) for name in columns], part.arrays
        linear, inner = np.pad(arrays["linear"], (0, 1)), np.pad(arrays["inner"], ((0, 1), (0, 0)))
        return cls.of(linear[wanted], inner[wanted], arrays["bias"], arrays["outer"])

    @classmethod
    def of(cls, *weights: Floats) -> Self:
        """Give every ranker the same types, so that one compiled kernel serves them all."""
        return cls(*(np.array(array, np.float32, order="C") for array in weights))

    @classmethod
    def blend(cls, weights: Floats) -> Self:
        return cls.of(weights, np.zeros((len(weights), 0)), np.zeros(0), np.zeros(0))

    def scores(self, features: Floats) -> Floats:
        """Score any number of lists at once."""
        return _scores(self, features.reshape(-1, len(self.linear))).reshape(features.shape[:-1])

    def slopes(self, features: Floats) -> Floats:
        """Return ∂score/∂features, [rows, features]."""
        return _slopes(self, features)


@kernel()
def _scores(ranker: Ranker, features: Floats) -> Floats:
    scores, (linear, inner, bias, outer) = np.empty(len(features), np.float32), ranker
    units = times(features, inner)
    for at in range(len(features)):
        score = dot(features[at], linear)
        for unit in range(len(bias)):
            score += max(units[at, unit] + bias[unit], np.float32(0)) * outer[unit]
        scores[at] = score
    return scores


@kernel()
def _slopes(ranker: Ranker, features: Floats) -> Floats:
    slopes, (linear, inner, bias, outer) = np.empty_like(features), ranker
    units = times(features, inner)
    for at in range(len(features)):
        for unit in range(len(bias)):
            units[at, unit] = outer[unit] if units[at, unit] + bias[unit] > 0 else 0
        for feature in range(len(linear)):
            slopes[at, feature] = linear[feature] + dot(inner[feature], units[at])
    return slopes
