"""Array types and the few operations on ragged arrays that several packages need."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]

P = ParamSpec("P")
R = TypeVar("R")


def offsets_of(lengths: Ints | list[int]) -> Ints:
    """Row boundaries (CSR `indptr`) for rows of these lengths."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def rows_of(offsets: Ints) -> Ints:
    """The row of each entry of a ragged array."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def kernel(*, parallel: bool = False, inline: bool = False) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Compile with numba, keeping the function's type. Serving may only use serial kernels."""
    import numba

    # Reassociation lets sums vectorise; NaN and infinity keep their meaning.
    fastmath = {"reassoc", "contract", "arcp", "nsz"}
    # A helper for inner loops allocates nothing, so it can skip the slow counting of references to arrays.
    options = {"forceinline": True, "_nrt": False} if inline else {"parallel": parallel}
    decorator: Callable[[Callable[P, R]], Callable[P, R]] = numba.njit(
        cache=True, nogil=True, fastmath=fastmath, error_model="numpy", **options
    )
    return decorator


def unit_rows(vectors: Floats) -> Floats:
    """Each row at length one. A row of zeros stays as it is."""
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


def read_only(array: Array) -> Array:
    """As a mapped bundle gives it. numba compiles a kernel again for each mix of writable arguments."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def damped_means(rows: Ints, values: Floats, size: int, damping: float) -> Floats:
    """Each row's mean, shrunk as if it had `damping` more values of zero."""
    means: Floats = np.bincount(rows, values, size) / (np.bincount(rows, minlength=size) + damping)
    return means.astype(np.float32)
