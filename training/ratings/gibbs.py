"""One side, users or items, of a Bayesian factor model whose priors are regressions on features.

r_ui = p_u · q_i + a_u + b_i + ε, with ε ~ N(0, 1 / (τ_u τ_i)). A side's rows are [p_u ‖ a_u] or [q_i ‖ b_i],
and row ~ N(xᵀW, diag(1 / λ)) for its features x. Every variance is sampled too, so nothing needs tuning.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from kgrec.arrays import Floats, Ints, kernel, offsets_of

BLOCK = 512  # ratings gathered for one matrix product


class Side:
    def __init__(self, size: int, width: int, noise_prior: float, random: np.random.Generator) -> None:
        self.rows = 0.1 * random.standard_normal((size, width), np.float32)
        self.precisions = np.full(width, 30, np.float32)  # λ
        self.noise_precisions = np.ones(size, np.float32)  # τ
        self.weights = np.empty((0, width), np.float32)  # W
        self._noise_prior, self._random = noise_prior, random

    def observe(self, ratings: Any, groups: Sequence[Any]) -> None:
        """Take [rows, other side] ratings and groups of features. A second call keeps what was learned."""
        self._ratings = ratings.indptr.astype(np.int64), ratings.indices.astype(np.int32), ratings.data
        self.sizes = np.diff(ratings.indptr)
        self._rated = self.sizes > 0
        groups = [*groups, sp.csr_array(np.ones((len(self.rows), 1), np.float32))]
        self._features = sp.hstack(groups, format="csr")
        # A row without ratings only echoes its prior, so it must not inform it.
        columns = self._features[self._rated].tocsc()
        self._columns = columns.indptr.astype(np.int64), columns.indices.astype(np.int32), columns.data
        self._bounds = offsets_of([group.shape[1] for group in groups])
        if not len(self.weights):
            self.weights = np.zeros((self._bounds[-1], self.rows.shape[1]), np.float32)
            self._weight_precisions = np.full((len(groups), self.rows.shape[1]), 100, np.float32)

    def sweep(self, other: "Side", noise_precision: float) -> Floats:
        """Sample everything on this side. Returns each row's Σ τ_u τ_i ε²."""
        means = self._features @ self.weights
        squares = _sample_rows(
            *self._ratings,
            other.rows,
            other.noise_precisions,
            self.noise_precisions * np.float32(noise_precision),
            means,
            self.precisions,
            self._normal(self.rows),
            self.rows,
        )
        self.noise_precisions = self._precision(self.sizes, noise_precision * squares, self._noise_prior, 1)
        self._sample_prior((self.rows - means)[self._rated])
        weighted: Floats = squares * self.noise_precisions
        return weighted

    def _sample_prior(self, errors: Floats) -> None:
        draws = self._normal(self.weights)
        _sample_weights(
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
        """A draw of 1 / variance, given a sum of squares and a prior worth `prior_count` observations."""
        draws = self._random.gamma((count + prior_count) / 2, 2 / (squares + prior_count * prior_variance))
        return np.asarray(draws, np.float32)

    def _normal(self, like: Floats) -> Floats:
        return self._random.standard_normal(like.shape, np.float32)


@kernel()
def _sample_rows(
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
    """row ~ N(P⁻¹ (λ m + Σ τ z y), P⁻¹), with P = λ + Σ τ z zᵀ, z = [other's factors ‖ 1], y = r − its bias."""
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
    """With P = L Lᵀ, row = L⁻ᵀ (L⁻¹ b + draw)."""
    width = len(row)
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
        row[j] += draw[j]
    for j in range(width - 1, -1, -1):
        solved = row[j] = row[j] / lower[j, j]
        for k in range(j):
            row[k] -= solved * lower[j, k]


@kernel()
def _sample_weights(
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
    """One feature's weights at a time, given the others; `errors`, the rows less their means, keeps step."""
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
                step[k] = mean + draws[feature, k] / np.sqrt(precision) - weights[feature, k]
                weights[feature, k] += step[k]
            for at in range(offsets[feature], offsets[feature + 1]):
                value, error = values[at], errors[rows[at]]
                for k in range(width):
                    error[k] -= value * step[k]
