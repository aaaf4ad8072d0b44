"""Array types and the few operations on ragged arrays that several packages need."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]


class Ragged(NamedTuple):
    """Rows of something for each user, one user after another."""

    offsets: Ints  # [users + 1]
    rows: Ints

    @classmethod
    def of_arrays(cls, rows: Sequence[Ints]) -> Self:
        return cls(np.array([0, *accumulate(map(len, rows))]), np.concatenate(rows, dtype=np.int32))


def offsets_of(lengths: Ints | list[int]) -> Ints:
    """Row boundaries (CSR `indptr`) for rows of these lengths."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def rows_of(offsets: Ints) -> Ints:
    """The row of each entry of a ragged array."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def unit_rows(vectors: Floats) -> Floats:
    """Each row at length one. A row of zeros stays as it is."""
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


def read_only(array: Array) -> Array:
    """As a mapped bundle gives it. numba compiles a kernel again for each mix of writable arguments."""
    flags = array.flags
    if flags.writeable or not flags.c_contiguous:
        array = np.ascontiguousarray(array).view()
        array.setflags(write=False)
    return array


def damped_means(rows: Ints, values: Floats, size: int, damping: float) -> Floats:
    """Each row's mean, shrunk as if it had `damping` more values of zero."""
    means: Floats = np.bincount(rows, values, size) / (np.bincount(rows, minlength=size) + damping)
    return means.astype(np.float32)


def above_the_usual(rows: Ints, values: Floats, size: int) -> Floats:
    """Return how far each row's mean lies above that of all values, shrunk where it has few."""
    return damped_means(rows, values - (values.mean() if len(values) else 0), size, 5)
