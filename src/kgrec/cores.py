"""Shares a batch of kernel calls among a few cores, which works because kernels release the interpreter."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numba

R = TypeVar("R")

MOST = 4  # more would queue for the interpreter between their calls
LEAST_CALLS = 2  # for each thread, to be worth waking it

_helpers = ThreadPoolExecutor(MOST - 1, "kernels")
_allowed: int = numba.config.NUMBA_NUM_THREADS


def limit(count: int) -> None:
    global _allowed
    _allowed = count


def each(function: Callable[..., R], *columns: Sequence[Any]) -> list[R]:
    """`map`. The caller works too, and waits for no helper that has not begun."""
    calls = list(zip(*columns, strict=True))
    results: list[Any] = [None] * len(calls)
    waiting = enumerate(calls)

    def work() -> None:
        for position, arguments in waiting:
            results[position] = function(*arguments)

    helping = [_helpers.submit(work) for _ in range(1, min(_allowed, MOST, len(calls) // LEAST_CALLS))]
    try:
        work()
    finally:
        if begun := [helper for helper in helping if not helper.cancel()]:
            wait(begun)
    for helper in begun:
        helper.result()
    return results
