"""The second stage: score = x·w + ReLU(x W₁ + b) · w₂. A plain blend has no hidden units."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from kgrec.kernels.arrays import Array, Floats, read_only
from kgrec.kernels.compiling import kernel
from kgrec.kernels.matmul import dot, times


class Ranker(NamedTuple):
    linear: Floats  # [features]
    inner: Floats  # [features, hidden]
    bias: Floats  # [hidden]
    outer: Floats  # [hidden]

    @classmethod
    def stored_in(cls, arrays: Mapping[str, Array]) -> Self:
        return cls(*(read_only(arrays[f"ranker_{name}"]) for name in cls._fields))

    def arrays(self) -> dict[str, Array]:
        return {f"ranker_{name}": array.astype(np.float32) for name, array in self._asdict().items()}

    def scores(self, features: Floats) -> Floats:
        """For any number of lists at once."""
        uniform = self.stored_in(self.arrays())  # as serving has it, so that one compiled kernel does
        return scores_of(uniform, features.reshape(-1, len(self.linear))).reshape(features.shape[:-1])


@kernel()
def scores_of(ranker: Ranker, features: Floats) -> Floats:
    scores, (linear, inner, bias, outer) = np.empty(len(features), np.float32), ranker
    units = times(features, inner)
    for at in range(len(features)):
        score = dot(features[at], linear)
        for unit in range(len(bias)):
            score += max(units[at, unit] + bias[unit], np.float32(0)) * outer[unit]
        scores[at] = score
    return scores


@kernel()
def slopes_of(ranker: Ranker, features: Floats) -> Floats:
    """∂score/∂features, [rows, features]."""
    slopes, (linear, inner, bias, outer) = np.empty_like(features), ranker
    units = times(features, inner)
    for at in range(len(features)):
        for unit in range(len(bias)):
            units[at, unit] = outer[unit] if units[at, unit] + bias[unit] > 0 else 0
        for feature in range(len(linear)):
            slopes[at, feature] = linear[feature] + dot(inner[feature], units[at])
    return slopes
