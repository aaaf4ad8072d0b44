"""Products of small matrices, which take BLAS longer to set up than to do. Kernels can call them."""

from typing import Any

import numpy as np

from .arrays import Array, Floats, Ints
from .compiling import kernel
from .intrinsics import prefetch_row

AT_ONCE = 8  # rows of the right-hand matrix, between a load and a store of the sums
LANES = 16


@kernel()
def times(left: Floats, right: Floats) -> Floats:
    """left @ right."""
    return times_rows(left, right, np.arange(len(right), dtype=np.int32))


@kernel()
def times_rows(left: Floats, right: Floats, rows: Ints) -> Floats:
    """left @ right[rows]. A row of the result has the same bits whichever rows come with it."""
    product = np.zeros((len(left), right.shape[1]), np.float32)
    whole = len(rows) - len(rows) % AT_ONCE
    for i in range(0, whole, AT_ONCE):
        k0, k1, k2, k3, k4, k5, k6, k7 = _eight(rows, i)
        for r in range(len(left)):
            f0, f1, f2, f3, f4, f5, f6, f7 = _eight(left[r], i)
            for j in range(right.shape[1]):
                first = f0 * right[k0, j] + f1 * right[k1, j] + f2 * right[k2, j] + f3 * right[k3, j]
                second = f4 * right[k4, j] + f5 * right[k5, j] + f6 * right[k6, j] + f7 * right[k7, j]
                product[r, j] += first + second
    for i in range(whole, len(rows)):
        for r in range(len(left)):
            factor, k = left[r, i], rows[i]
            for j in range(right.shape[1]):
                product[r, j] += factor * right[k, j]
    return product


@kernel()
def columns_of(matrix: Floats, rows: Ints) -> Floats:
    """matrix[rows].T, with columns of zeros up to a whole number of vector registers."""
    columns = np.zeros((matrix.shape[1], -(-len(rows) // LANES) * LANES), np.float32)
    for first in range(0, len(rows), LANES):  # a block at a time, which stays in the nearest cache
        for j in range(matrix.shape[1]):
            for at in range(np.uint64(first), np.uint64(min(first + LANES, len(rows)))):
                columns[j, at] = matrix[np.uint32(rows[at]), j]
    return columns


@kernel(inline=True)
def _eight(values: Array, at: int) -> tuple[Any, ...]:
    first = values[at], values[at + 1], values[at + 2], values[at + 3]
    return first + (values[at + 4], values[at + 5], values[at + 6], values[at + 7])  # noqa: RUF005 (numba)


@kernel(inline=True)
def dot(first: Floats, second: Floats) -> np.float32:
    """Over the length of the second."""
    total = np.float32(0)
    for j in range(len(second)):
        total += first[j] * second[j]
    return total


@kernel()
def dots(vectors: Floats, rows: Ints, query: Floats) -> Floats:
    """vectors[rows] @ query, rounded the same way whichever other rows are asked for."""
    products = np.empty(len(rows), np.float32)
    for position in range(len(rows)):
        prefetch_row(vectors, rows[min(position + 4, len(rows) - 1)])
        products[position] = dot(vectors[rows[position]], query)
    return products


@kernel(inline=True)
def normalise(vector: Floats) -> np.float32:
    """Scales it to length one in place, and returns the length that it had."""
    length = np.float32(np.sqrt(dot(vector, vector) + 1e-20))
    for j in range(len(vector)):
        vector[j] /= length
    return length
