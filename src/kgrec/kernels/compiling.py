"""Compiles kernels with numba, and keeps them on disk for the next start."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numba

# Reassociation lets sums vectorise; NaN and infinity keep their meaning.
FASTMATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel[**P, R](
    *, parallel: bool = False, inline: bool = False
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Keeps the function's type. Serving may only use serial kernels.

    Import by name whatever a kernel uses from another file, so that a change there compiles it again.
    """
    # A helper for inner loops allocates nothing, so it can skip the slow counting of references to arrays.
    options = {"forceinline": True, "_nrt": False} if inline else {"parallel": parallel}
    decorator = numba.njit(cache=True, nogil=True, fastmath=FASTMATH, error_model="numpy", **options)

    def compiled(function: Callable[P, R]) -> Callable[P, R]:
        # numba files its code under this name, and by itself notices changes to the kernel's own file only.
        function.__qualname__ += f"_{_fingerprint(function.__module__)}"
        return decorator(function)

    return compiled


@cache
def _fingerprint(name: str) -> str:
    """Of a module's source and numbers, and of each module that gives it a kernel or a named tuple."""
    module = sys.modules[name]
    used = {
        value.__module__
        for value in vars(module).values()
        if type(value).__module__.startswith("numba.") or hasattr(value, "_fields")
    }
    sources = [Path(path).read_bytes() for path in (__file__, str(module.__file__))]
    numbers = {key: value for key, value in vars(module).items() if isinstance(value, int | float)}
    sources.append(repr(numbers).encode())
    sources += [_fingerprint(other).encode() for other in sorted(used - {name})]
    return hashlib.sha256(b"".join(sources)).hexdigest()[:12]
