"""Shares a batch of kernel calls among a few cores, which works because kernels release the interpreter."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numba

AVAILABLE: int = numba.config.NUMBA_NUM_THREADS
MOST = 4  # more would queue for the interpreter between their calls

_allowed = AVAILABLE
_helpers = ThreadPoolExecutor(max(min(AVAILABLE, MOST) - 1, 1), "kernels")


def limit(count: int) -> None:
    global _allowed
    _allowed = count


def blocks(count: int, least: int, most: int) -> list[slice]:
    """Cuts up so many things for `each`: one block for each core, if that is within the limits of size."""
    size = min(max(-(-count // min(_allowed, MOST)), least), most)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def each[R](function: Callable[..., R], *columns: Sequence[Any], least: int = 2) -> list[R]:
    """`map`, with a thread for every `least` calls. The caller works too, and waits for none that is idle."""
    calls = list(zip(*columns, strict=True))
    results: list[Any] = [None] * len(calls)
    waiting = enumerate(calls)

    def work() -> None:
        for position, arguments in waiting:
            results[position] = function(*arguments)

    helping = [_helpers.submit(work) for _ in range(1, min(_allowed, MOST, len(calls) // least))]
    try:
        work()
    finally:
        if begun := [helper for helper in helping if not helper.cancel()]:
            wait(begun)
    for helper in begun:
        helper.result()
    return results
