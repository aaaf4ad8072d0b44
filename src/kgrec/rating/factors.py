"""The factor model's posterior for each user, from their ratings as they are now."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kgrec.kernels.arrays import Array, Floats, Ints, Ragged
from kgrec.kernels.compiling import kernel
from kgrec.kernels.intrinsics import prefetch_row

from .raters import Raters

NOISE_PRIOR = 12.0  # a user's noise is shrunk to everyone's as if by this many ratings
LANES = 32  # a sum of a multiple of this many terms runs wholly in vector registers
TARGETS_AT_ONCE = 32


class FactorEstimates(NamedTuple):
    estimates: Floats  # [targets]
    variances: Floats  # [targets] of the estimates, which more ratings would reduce
    residuals: Floats  # [ratings] what the model leaves unexplained
    noise: Floats  # [users] their variance, relative to everyone's


class Factors:
    """r_ui = b_i + q_i · p_u + ε, with p_u ~ N(m + Σ_j y_j / √|N(u)| + Σ_t w_t, I) and ε ~ N(0, s_u s_i).

    j runs over the items that u rated (implicit feedback), and t over u's traits.
    """

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        # The weights' rows are each y_j, each w_t, then m.
        self._arrays = tuple(arrays[f"factor_{name}"] for name in ("weights", "biases", "vectors", "noise"))

    def estimates(self, raters: Raters, traits: Ragged, targets: Ragged) -> FactorEstimates:
        return FactorEstimates(*_estimates(raters, traits, targets, *self._arrays))


@kernel()
def _estimates(
    raters: Raters,
    traits: Ragged,
    targets: Ragged,
    weights: Floats,
    biases: Floats,
    vectors: Floats,
    noise: Floats,
) -> tuple[Floats, Floats, Floats, Floats]:
    """The estimate is b + q · p, and its variance qᵀ P⁻¹ q."""
    estimates, variances = np.empty(len(targets.rows)), np.empty(len(targets.rows))
    residuals, own_noise = np.empty(len(raters.items), np.float32), np.ones(len(raters.means))
    for user in range(len(own_noise)):
        start, stop = raters.offsets[user], raters.offsets[user + 1]
        if start == stop:
            continue
        items = raters.items[start:stop]
        for item in items:
            prefetch_row(weights, item)
            prefetch_row(vectors, item)
        own_traits = traits.rows[traits.offsets[user] : traits.offsets[user + 1]]
        prior = _prior_mean(items, own_traits + len(biases), weights)
        user_vector, lower, own_noise[user] = _posterior(
            items, raters.ratings[start:stop], prior, biases, vectors, noise
        )
        for at in range(start, stop):
            residuals[at] = raters.ratings[at] - _estimate(raters.items[at], user_vector, biases, vectors)
        for first in range(targets.offsets[user], targets.offsets[user + 1], TARGETS_AT_ONCE):
            block = targets.rows[first : min(first + TARGETS_AT_ONCE, targets.offsets[user + 1])]
            for at, form in enumerate(_inverse_forms(lower, block, vectors)):
                estimates[first + at] = _estimate(block[at], user_vector, biases, vectors)
                variances[first + at] = own_noise[user] * form
    return estimates, variances, residuals, own_noise


@kernel()
def _estimate(item: int, user_vector: Floats, biases: Floats, vectors: Floats) -> np.float32:
    total: np.float32 = biases[item]
    for k in range(len(user_vector)):
        total += vectors[item, k] * user_vector[k]
    return total


@kernel()
def _prior_mean(items: Ints, traits: Ints, weights: Floats) -> Floats:
    mean: Floats = weights[-1].copy()
    share = np.float32(len(items) ** -0.5)
    for item in items:
        for k in range(len(mean)):
            mean[k] += share * weights[item, k]
    for trait in traits:
        for k in range(len(mean)):
            mean[k] += weights[trait, k]
    return mean


@kernel()
def _posterior(
    items: Ints, ratings: Floats, prior: Floats, biases: Floats, vectors: Floats, noise: Floats
) -> tuple[Floats, Floats, float]:
    """Return p, P's Cholesky factor and s_u.

    Here P = I + Σ q qᵀ / s, and p = prior + P⁻¹ Σ q (r − b − q · prior) / s.
    """
    rank, count = len(prior), len(items)
    design = np.zeros((rank + 1, _padded(count)), np.float32)  # the last row is the surprise
    for at, item in enumerate(items):
        weight = np.float32(1) / np.sqrt(noise[item])
        for k in range(rank):
            design[k, at] = weight * vectors[item, k]
        design[rank, at] = weight * (ratings[at] - _estimate(item, prior, biases, vectors))
    gram = _gram(design)
    # What is left on the last diagonal is the surprise that no user vector explains.
    own_noise = (NOISE_PRIOR + _cholesky(gram, 1.0)[rank, rank]) / (NOISE_PRIOR + count)
    lower = _cholesky(gram, own_noise)
    shift = lower[rank, :rank].copy()
    for row in range(rank - 1, -1, -1):
        shift[row] /= lower[row, row]
        for k in range(row):
            shift[k] -= shift[row] * lower[row, k]
    return prior + shift, lower, own_noise


@kernel()
def _inverse_forms(lower: Floats, items: Ints, vectors: Floats) -> Floats:
    """Return ‖L⁻¹ q‖² for each item."""
    forms = np.zeros(len(items))
    solved = np.zeros((len(items), lower.shape[1]), np.float32)
    for row in range(vectors.shape[1]):  # outermost, since one item's rows each wait for the one before
        for at, item in enumerate(items):
            total = np.float32(0)
            for k in range(_padded(row)):
                total += solved[at, k] * lower[row, k]
            solved[at, row] = value = (vectors[item, row] - total) / lower[row, row]
            forms[at] += value * value
    return forms


@kernel()
def _gram(rows: Floats) -> Floats:
    """Return the lower triangle of rows rowsᵀ, two by two so that each number loaded is used twice."""
    last = len(rows) - 1
    gram = np.zeros((len(rows), len(rows)), np.float32)
    for i in range(0, len(rows), 2):
        for j in range(0, i + 1, 2):
            k, m = min(i + 1, last), min(j + 1, last)
            ij = im = kj = km = np.float32(0)
            for at in range(rows.shape[1]):
                ij += rows[i, at] * rows[j, at]
                im += rows[i, at] * rows[m, at]
                kj += rows[k, at] * rows[j, at]
                km += rows[k, at] * rows[m, at]
            gram[i, j], gram[i, m], gram[k, j], gram[k, m] = ij, im, kj, km
    return gram


@kernel()
def _cholesky(gram: Floats, ridge: float) -> Floats:
    """Return L, where L Lᵀ = gram + ridge I in all but the last row.

    That row becomes L⁻¹ of itself, followed by what remains.
    """
    last = len(gram) - 1
    lower, sums = np.zeros((last + 1, _padded(last + 1)), np.float32), np.empty(last + 1, np.float32)
    for column in range(last + 1):
        for row in range(column, last + 1):
            total = np.float32(0)
            for k in range(_padded(column)):  # the rest of each row is still zero
                total += lower[row, k] * lower[column, k]
            sums[row] = gram[row, column] - total
        remainder = max(sums[column], np.float32(0))
        lower[column, column] = pivot = np.sqrt(remainder + np.float32(ridge)) if column < last else remainder
        for row in range(column + 1, last + 1):
            lower[row, column] = sums[row] / pivot
    return lower


@kernel()
def _padded(count: int) -> int:
    return (count + LANES - 1) & -LANES
