"""One side, users or items, of a Bayesian factor model whose priors are regressions on features.

r_ui = p_u · q_i + a_u + b_i + ε, with ε ~ N(0, 1 / (τ_u τ_i)). A side's rows are [p_u ‖ a_u] or [q_i ‖ b_i],
and row ~ N(xᵀW, diag(1 / λ)) for its features x. Every variance is sampled too, so nothing needs tuning.
The kernels sample the Gaussian conditionals. Their `draws` are normal, with variance 1 − α².
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import scipy.sparse as sp

from kgrec.kernels.arrays import Floats, Ints, offsets_of
from kgrec.kernels.compiling import kernel

SHARES = 4  # of the rows, for each thread
# Where the chain starts: the deviation of a row from its mean, and of the weights of a feature.
ROW_DEVIATION, IMPLICIT_DEVIATION, FEATURE_DEVIATION = 0.15, 0.2, 0.07
BLOCK = 128  # ratings in one matrix product; few enough that BLAS starts no threads of its own
# Adler's over-relaxation: x' = μ + α (x − μ) + √(1 − α²) σ ε leaves N(μ, σ²) as it is, and with α < 0
# successive samples err on opposite sides, so their average settles in fewer sweeps.
ALPHA = np.float32(-0.7)


class Side:
    def __init__(self, size: int, width: int, noise_prior: float, random: np.random.Generator) -> None:
        self.rows = 0.1 * random.standard_normal((size, width), np.float32)
        self.precisions = np.full(width, ROW_DEVIATION**-2, np.float32)  # λ
        self.noise_precisions = np.ones(size, np.float32)  # τ
        self.weights = np.empty((0, width), np.float32)  # W
        self._noise_prior, self._random = noise_prior, random

    def observe(self, ratings: Any, groups: Sequence[Any]) -> None:
        """Take [rows, other side] ratings and groups of features. A second call keeps what was learned."""
        self._ratings = ratings.indptr.astype(np.int64), ratings.indices.astype(np.int32), ratings.data
        self.sizes = np.diff(ratings.indptr)
        self._rated = self.sizes > 0
        groups = [_implicit(ratings), *groups, sp.csr_array(np.ones((len(self.rows), 1), np.float32))]
        self._features = sp.hstack(groups, format="csr")
        # A row without ratings only echoes its prior, so it must not inform it.
        columns = self._features[self._rated].tocsc()
        self._columns = columns.indptr.astype(np.int64), columns.indices.astype(np.int32), columns.data
        self._bounds = offsets_of([group.shape[1] for group in groups])
        if not len(self.weights):
            self.weights = np.zeros((self._bounds[-1], self.rows.shape[1]), np.float32)
            self._weight_precisions = np.full(
                (len(groups), self.rows.shape[1]), FEATURE_DEVIATION**-2, np.float32
            )
            self._weight_precisions[0] = IMPLICIT_DEVIATION**-2

    def sweep(self, other: "Side", noise_precision: float, threads: int) -> Floats:
        """Sample everything on this side. Return each row's Σ τ_u τ_i ε²."""
        means = self._features @ self.weights
        (offsets, others, ratings), draws = self._ratings, self._normal(self.rows)
        own = self.noise_precisions * np.float32(noise_precision)

        def sample(start: int, stop: int) -> Floats:
            theirs, rows = (other.rows, other.noise_precisions), slice(start, stop)
            mine = own[rows], means[rows], self.precisions, draws[rows], self.rows[rows]
            return sample_rows(offsets[start : stop + 1], others, ratings, *theirs, *mine)

        cuts = np.linspace(0, len(self.rows), SHARES * threads + 1).astype(int)
        with ThreadPoolExecutor(threads) as pool:
            squares = np.concatenate(list(pool.map(sample, cuts[:-1], cuts[1:])))
        self.noise_precisions = self._precision(self.sizes, noise_precision * squares, self._noise_prior, 1)
        self._sample_prior((self.rows - means)[self._rated])
        weighted: Floats = squares * self.noise_precisions
        return weighted

    def _sample_prior(self, errors: Floats) -> None:
        draws = self._normal(self.weights)
        sample_weights(
            *self._columns,
            self._bounds,
            self._weight_precisions,
            self.precisions,
            draws,
            errors,
            self.weights,
        )
        self.precisions = self._precision(len(errors), np.square(errors).sum(axis=0), 2, 0.1)
        for group, weights in enumerate(np.split(self.weights, self._bounds[1:-1])):
            self._weight_precisions[group] = self._precision(
                len(weights), np.square(weights).sum(axis=0), 2, 0.01
            )

    def _precision(
        self, count: Ints | int, squares: Floats, prior_count: float, prior_variance: float
    ) -> Floats:
        """Draw 1 / variance, given a sum of squares and a prior worth `prior_count` observations."""
        draws = self._random.gamma((count + prior_count) / 2, 2 / (squares + prior_count * prior_variance))
        return np.asarray(draws, np.float32)

    def _normal(self, like: Floats) -> Floats:
        draws: Floats = self._random.standard_normal(like.shape, np.float32) * np.sqrt(1 - ALPHA**2)
        return draws


def _implicit(ratings: Any) -> Any:
    """Return who rated what, whatever the rating: 1 / √n in each of a row's n places."""
    sizes = np.diff(ratings.indptr)
    values = np.repeat(np.maximum(sizes, 1).astype(np.float32) ** -0.5, sizes)
    return sp.csr_array((values, ratings.indices, ratings.indptr), shape=ratings.shape)


@kernel()
def sample_rows(
    offsets: Ints,
    others: Ints,
    ratings: Floats,
    other_rows: Floats,
    other_precisions: Floats,
    own_precisions: Floats,
    means: Floats,
    precisions: Floats,
    draws: Floats,
    rows: Floats,
) -> Floats:
    """Draw row ~ N(P⁻¹ (λ m + Σ τ z y), P⁻¹), with P = λ + Σ τ z zᵀ. Return each row's Σ τ_other ε².

    z is the other side's factors and a 1, and y is the rating less the other side's bias.
    """
    width = rows.shape[1]
    squares = np.zeros(len(rows), np.float32)
    design, targets = np.empty((BLOCK, width), np.float32), np.empty(BLOCK, np.float32)
    for row in range(len(rows)):
        gram, moment, total = np.zeros((width, width), np.float32), np.zeros(width, np.float32), 0.0
        for start in range(offsets[row], offsets[row + 1], BLOCK):
            count = min(BLOCK, offsets[row + 1] - start)
            for at in range(count):
                other = other_rows[others[start + at]]
                root = np.sqrt(other_precisions[others[start + at]])
                for k in range(width):
                    design[at, k] = root * other[k]
                design[at, width - 1] = root
                targets[at] = root * (ratings[start + at] - other[width - 1])
                total += targets[at] * targets[at]
            _accumulate(design[:count], targets[:count], gram, moment)
        _draw(gram, moment, own_precisions[row], means[row], precisions, draws[row], rows[row])
        for j in range(width):
            fitted = np.float32(0)
            for k in range(width):
                fitted += gram[j, k] * rows[row, k]
            total += rows[row, j] * (fitted - 2 * moment[j])
        squares[row] = max(total, 0)
    return squares


@kernel()
def _accumulate(design: Floats, targets: Floats, gram: Floats, moment: Floats) -> None:
    product, projected = np.dot(design.T, design), np.dot(targets, design)
    for j in range(len(moment)):
        moment[j] += projected[j]
        for k in range(len(moment)):
            gram[j, k] += product[j, k]


@kernel()
def _draw(
    gram: Floats, moment: Floats, weight: float, mean: Floats, precisions: Floats, draw: Floats, row: Floats
) -> None:
    """With P = L Lᵀ, row ← L⁻ᵀ ((1 − α) L⁻¹ b + draw) + α row."""
    width, old = len(row), row.copy()
    lower = np.empty((width, width), np.float32)
    for j in range(width):
        for i in range(j, width):
            total = weight * gram[i, j]
            for k in range(j):
                total -= lower[i, k] * lower[j, k]
            lower[i, j] = (
                np.sqrt(max(total, np.float32(0)) + precisions[j]) if i == j else total / lower[j, j]
            )
        total = weight * moment[j] + precisions[j] * mean[j]
        for k in range(j):
            total -= lower[j, k] * row[k]
        row[j] = total / lower[j, j]
    for j in range(width):
        row[j] += draw[j] - ALPHA * row[j]
    for j in range(width - 1, -1, -1):
        solved = row[j] = row[j] / lower[j, j]
        for k in range(j):
            row[k] -= solved * lower[j, k]
        row[j] += ALPHA * old[j]


@kernel()
def sample_weights(
    offsets: Ints,
    rows: Ints,
    values: Floats,
    bounds: Ints,
    weight_precisions: Floats,
    precisions: Floats,
    draws: Floats,
    errors: Floats,
    weights: Floats,
) -> None:
    """Sample one feature's weights at a time, given the others.

    `errors`, the rows less their means, is kept up to date.
    """
    width = weights.shape[1]
    step = np.empty(width, np.float32)
    for group in range(len(bounds) - 1):
        for feature in range(bounds[group], bounds[group + 1]):
            square = np.float32(0)
            step[:] = 0
            for at in range(offsets[feature], offsets[feature + 1]):
                value, error = values[at], errors[rows[at]]
                square += value * value
                for k in range(width):
                    step[k] += value * error[k]
            for k in range(width):
                precision = weight_precisions[group, k] + precisions[k] * square
                mean = precisions[k] * (step[k] + square * weights[feature, k]) / precision
                step[k] = (1 - ALPHA) * (mean - weights[feature, k]) + draws[feature, k] / np.sqrt(precision)
                weights[feature, k] += step[k]
            for at in range(offsets[feature], offsets[feature + 1]):
                value, error = values[at], errors[rows[at]]
                for k in range(width):
                    error[k] -= value * step[k]
