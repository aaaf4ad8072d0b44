"""Turns a column of text into numbers, so that each distinct value is kept once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np

from kgrec.kernels.arrays import Ints


class Codes(defaultdict[Any, int]):
    """This numbers values in order of first appearance."""

    def __init__(self, first: Iterable[Any] = ()) -> None:
        super().__init__(count().__next__)
        self.encode(list(first))

    def encode(self, values: Sequence[Any]) -> Ints:
        return np.fromiter(map(self.__getitem__, values), np.int32, len(values))

    def in_sorted_order(self) -> tuple[list[str], Ints]:
        """Return the values sorted, and each code's position among them."""
        names = sorted(self)
        position = np.empty(len(names), np.int32)
        position[self.encode(names)] = np.arange(len(names))
        return names, position
