"""The factor model's posterior for one user, from their ratings as they are now."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, Floats, Ints, kernel
from ..facts import FactScheme

NOISE_PRIOR = 12.0  # a user's noise is shrunk to everyone's as if by this many ratings
LANES = 32  # a sum of a multiple of this many terms runs wholly in vector registers


class Taste(NamedTuple):
    estimates: Floats  # [targets]
    variances: Floats  # [targets] of the estimates, which more ratings would reduce
    residuals: Floats  # [rated] what the model leaves unexplained
    noise: float  # the user's variance, relative to everyone's


class Traits:
    """What is known of a user besides what they rated: their attributes, and when they rated."""

    def __init__(self, edges: dict[str, list[float]], facts: Iterable[Sequence[str]], eras: Floats) -> None:
        self._scheme, self._eras = FactScheme(edges), eras
        self._rows = {(name, value): row for row, (name, value) in enumerate(facts)}

    def __len__(self) -> int:
        return len(self._rows) + len(self._eras) + 1

    def of(self, attributes: Mapping[str, Any], timestamps: Floats) -> list[int]:
        """Rows for each known fact, and for the era of the user's middle rating if it has a date."""
        rows = [self._rows[fact] for fact in self._scheme.facts(attributes) if fact in self._rows]
        if not np.isnan(middle := timestamps[len(timestamps) // 2]):
            rows.append(len(self._rows) + int(self._eras.searchsorted(middle)))
        return rows


class Factors:
    """r_ui = b_i + q_i · p_u + ε, with p_u ~ N(m + Σ_j y_j / √|N(u)| + Σ_t w_t, I) and ε ~ N(0, s_u s_i).

    j runs over the items that u rated (implicit feedback), and t over u's traits.
    """

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._items = tuple(arrays[f"factor_{name}"] for name in ("biases", "vectors", "noise"))
        self._weights = arrays["factor_weights"]  # rows: each y_j, each w_t, then m

    def taste(self, items: Ints, ratings: Floats, traits: list[int], targets: Ints) -> Taste:
        prior = _prior_mean(items, np.array(traits, np.int64) + len(self._items[0]), self._weights)
        return Taste(*_posterior(items, ratings, targets, prior, *self._items))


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
    items: Ints, ratings: Floats, targets: Ints, prior: Floats, biases: Floats, vectors: Floats, noise: Floats
) -> tuple[Floats, Floats, Floats, float]:
    """P = I + Σ q qᵀ / s, p = prior + P⁻¹ Σ q (r − b − q · prior) / s, and Var(q · p) = qᵀ P⁻¹ q."""
    rank, count = len(prior), len(items)
    design = np.zeros((rank + 1, count - count % -LANES), np.float32)  # the last row is the surprise
    for at, item in enumerate(items):
        weight = np.float32(1) / np.sqrt(noise[item])
        for k in range(rank):
            design[k, at] = weight * vectors[item, k]
        design[rank, at] = weight * (ratings[at] - biases[item] - _dot(vectors[item], prior))
    gram = _gram(design)
    # What is left on the last diagonal is the surprise that no taste explains.
    own_noise = (NOISE_PRIOR + max(_cholesky(gram, 1.0)[rank, rank], 0)) / (NOISE_PRIOR + count)
    lower = _cholesky(gram, own_noise)
    shift = lower[rank, :rank].copy()
    for row in range(rank - 1, -1, -1):
        shift[row] /= lower[row, row]
        for k in range(row):
            shift[k] -= shift[row] * lower[row, k]
    for k in range(rank):
        shift[k] += prior[k]
    residuals = np.empty(count, np.float32)
    for at, item in enumerate(items):
        residuals[at] = ratings[at] - biases[item] - _dot(vectors[item], shift)
    estimates, variances, solved = np.empty(len(targets)), np.empty(len(targets)), np.empty(rank, np.float32)
    for at, item in enumerate(targets):
        for row in range(rank):
            solved[row] = (vectors[item, row] - _dot(solved[:row], lower[row])) / lower[row, row]
        estimates[at] = biases[item] + _dot(vectors[item], shift)
        variances[at] = own_noise * _dot(solved, solved)
    return estimates, variances, residuals, own_noise


@kernel()
def _gram(rows: Floats) -> Floats:
    """The lower triangle of rows rowsᵀ, two by two so that each number loaded is used twice."""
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
    """L Lᵀ = gram + ridge I for all but the last row, which becomes L⁻¹ of itself, then what remains."""
    lower, last = gram.copy(), len(gram) - 1
    for column in range(last):
        pivot = lower[column, :column]
        lower[column, column] = np.sqrt(max(gram[column, column] - _dot(pivot, pivot), 0) + ridge)
        for row in range(column + 1, last + 1):
            lower[row, column] = (gram[row, column] - _dot(pivot, lower[row])) / lower[column, column]
    lower[last, last] -= _dot(lower[last, :last], lower[last])
    return lower


@kernel()
def _dot(left: Floats, right: Floats) -> np.float32:
    total = np.float32(0)
    for k in range(len(left)):
        total += left[k] * right[k]
    return total
