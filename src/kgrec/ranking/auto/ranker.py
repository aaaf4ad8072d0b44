"""The second stage: score = x·w + ReLU(x W₁ + b) · w₂. A plain blend has no hidden units."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from ...arrays import Array, Floats


class Ranker(NamedTuple):
    linear: Floats  # [features]
    inner: Floats  # [features, hidden]
    bias: Floats  # [hidden]
    outer: Floats  # [hidden]

    @classmethod
    def stored_in(cls, arrays: Mapping[str, Array]) -> Self:
        return cls(*(arrays[f"ranker_{name}"] for name in cls._fields))

    def arrays(self) -> dict[str, Array]:
        return {f"ranker_{name}": array.astype(np.float32) for name, array in self._asdict().items()}

    def scores(self, features: Floats) -> Floats:
        scores: Floats = (
            features @ self.linear + np.maximum(features @ self.inner + self.bias, 0) @ self.outer
        )
        return scores

    def slopes(self, features: Floats) -> Floats:
        """∂score/∂features, [rows, features]."""
        slopes: Floats = self.linear + ((features @ self.inner + self.bias > 0) * self.outer) @ self.inner.T
        return slopes
