"""Holds sets of row ids as runs, so that remembering a million consecutive rows takes two numbers."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Run(NamedTuple):
    first: int
    last: int


def runs_of(ids: Iterable[int]) -> Iterator[Run]:
    ordered = sorted(set(ids))
    start = 0
    for position, current in enumerate(ordered, 1):
        if position == len(ordered) or ordered[position] != current + 1:
            yield Run(ordered[start], current)
            start = position


def without(runs: Iterable[Run], others: Iterable[Run]) -> Iterator[int]:
    """Yield, in order, the ids that are in one of `runs` and in none of `others`."""
    kept = sorted(others, reverse=True)
    start = 0
    for run in sorted(runs):
        for row_id in range(max(start, run.first), run.last + 1):
            while kept and kept[-1].last < row_id:
                kept.pop()
            if not kept or row_id < kept[-1].first:
                yield row_id
        start = max(start, run.last + 1)


def covering(runs: Iterable[Run], length: int) -> Iterator[Run]:
    """Yield few runs, disjoint and no longer than `length`, that hold every id of the given ones."""
    current = None
    for run in sorted(runs):
        if current and run.first - current.last < length:
            current = Run(current.first, max(current.last, run.last))
        else:
            yield from _pieces(current, length) if current else ()
            current = run
    yield from _pieces(current, length) if current else ()


def _pieces(run: Run, length: int) -> Iterator[Run]:
    return (Run(first, min(first + length - 1, run.last)) for first in range(run.first, run.last + 1, length))
