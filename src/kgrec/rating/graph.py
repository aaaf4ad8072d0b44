"""What the knowledge graph adds for a user: how they rated the items that share a fact with this one."""

from collections.abc import Mapping

import numpy as np

from kgrec.kernels.arrays import Array, Floats, Ints, Ragged
from kgrec.kernels.compiling import kernel
from kgrec.kernels.intrinsics import prefetch

from .raters import Raters


class GraphCorrection:
    """Each item's facts lie between two `fact_offsets`, weighted by rarity to unit length."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        offsets: Array = arrays["fact_offsets"].view(np.uint64)  # unsigned indexes are quicker in numba
        self._facts = offsets, arrays["facts"], arrays["fact_weights"]
        self._fact_count = int(arrays["facts"].max(initial=0)) + 1

    def corrections(self, raters: Raters, residuals: Floats, targets: Ragged) -> Floats:
        """Return Σ_f w_if Σ_j w_jf e_uj / (1 + Σ_j w_jf²).

        Each fact adds a ridge estimate from the user's residuals.
        """
        return _shared_residuals(raters, residuals, targets, self._fact_count, *self._facts)


@kernel()
def _shared_residuals(
    raters: Raters, residuals: Floats, targets: Ragged, size: int, offsets: Ints, facts: Ints, weights: Floats
) -> Floats:
    corrections = np.zeros(len(targets.rows))
    for user in range(len(raters.means)):
        # Both sums in one complex number, so that each fact costs one load and one store.
        sums = np.zeros(size, np.complex64)
        for at in range(raters.offsets[user], raters.offsets[user + 1]):
            item, residual = raters.items[at], residuals[at]
            later = raters.items[min(at + 3, len(raters.items) - 1)]
            prefetch(facts, offsets[later], offsets[later + 1])
            prefetch(weights, offsets[later], offsets[later + 1])
            for k in range(offsets[item], offsets[item + 1]):
                sums[facts[k]] += np.complex64(complex(weights[k] * residual, weights[k] * weights[k]))
        for at in range(targets.offsets[user], targets.offsets[user + 1]):
            item, total = targets.rows[at], np.float32(0)
            for k in range(offsets[item], offsets[item + 1]):
                total += weights[k] * sums[facts[k]].real / (np.float32(1) + sums[facts[k]].imag)
            corrections[at] = total
    return corrections
