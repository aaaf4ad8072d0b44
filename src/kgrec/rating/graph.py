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
    sums, squares = np.zeros(size, np.float32), np.ones(size, np.float32)
    for at, item in enumerate(items):
        own, shares = facts[offsets[item] : offsets[item + 1]], weights[offsets[item] :]
        for k in range(len(own)):
            sums[own[k]] += shares[k] * residuals[at]
            squares[own[k]] += shares[k] * shares[k]
    corrections = np.zeros(len(targets))
    for at, item in enumerate(targets):
        own, shares, total = facts[offsets[item] : offsets[item + 1]], weights[offsets[item] :], np.float32(0)
        for k in range(len(own)):
            total += shares[k] * sums[own[k]] / squares[own[k]]
        corrections[at] = total
    return corrections
