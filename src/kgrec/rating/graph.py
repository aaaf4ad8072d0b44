"""What the knowledge graph adds for one user: how they rated the items that share a fact with this one."""

from collections.abc import Mapping

import numpy as np

from ..arrays import Array, Floats, Ints, kernel


class Graph:
    """Each item's facts lie between two `fact_offsets`, weighted by rarity to unit length."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._facts = arrays["fact_offsets"], arrays["facts"], arrays["fact_weights"]
        self._fact_count = int(arrays["facts"].max(initial=0)) + 1

    def corrections(self, items: Ints, residuals: Floats, targets: Ints) -> Floats:
        """Σ_f w_if Σ_j w_jf e_uj / (1 + Σ_j w_jf²): each fact's ridge estimate from the user's residuals."""
        return _shared_residuals(items, residuals, targets, self._fact_count, *self._facts)


@kernel()
def _shared_residuals(
    items: Ints, residuals: Floats, targets: Ints, size: int, offsets: Ints, facts: Ints, weights: Floats
) -> Floats:
    sums = np.zeros((size, 2), np.float32)
    for at, item in enumerate(items):
        for edge in range(offsets[item], offsets[item + 1]):
            sums[facts[edge], 0] += weights[edge] * residuals[at]
            sums[facts[edge], 1] += weights[edge] * weights[edge]
    corrections = np.zeros(len(targets))
    for at, item in enumerate(targets):
        for edge in range(offsets[item], offsets[item + 1]):
            corrections[at] += weights[edge] * sums[facts[edge], 0] / (1 + sums[facts[edge], 1])
    return corrections
