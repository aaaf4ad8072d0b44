"""The factor model's Gaussian conditionals. `draws` are normal, with variance 1 − α²."""

import numpy as np

from kgrec.kernels.arrays import Floats, Ints
from kgrec.kernels.compiling import kernel

BLOCK = 128  # ratings in one matrix product; few enough that BLAS starts no threads of its own
# Adler's over-relaxation: x' = μ + α (x − μ) + √(1 − α²) σ ε leaves N(μ, σ²) as it is, and with α < 0
# successive samples err on opposite sides, so their average settles in fewer sweeps.
ALPHA = np.float32(-0.7)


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
    """row ~ N(P⁻¹ (λ m + Σ τ z y), P⁻¹), with P = λ + Σ τ z zᵀ. Returns each row's Σ τ_other ε².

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
                step[k] = (1 - ALPHA) * (mean - weights[feature, k]) + draws[feature, k] / np.sqrt(precision)
                weights[feature, k] += step[k]
            for at in range(offsets[feature], offsets[feature + 1]):
                value, error = values[at], errors[rows[at]]
                for k in range(width):
                    error[k] -= value * step[k]
