"""Lists of strings that stay on disk, so that worker processes share them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

import numpy as np

from kgrec.kernels.arrays import Array, offsets_of

MOST_SIGNPOSTS = 20_000


def pack(name: str, texts: Iterable[str]) -> dict[str, Array]:
    """The two arrays that `Texts(arrays, name)` reads."""
    encoded = [text.encode() for text in texts]
    return {
        f"{name}_utf8": np.frombuffer(b"".join(encoded), np.uint8),
        f"{name}_offsets": offsets_of([len(text) for text in encoded]),
    }


class Texts:
    def __init__(self, arrays: Mapping[str, Array], name: str) -> None:
        self._utf8 = arrays[f"{name}_utf8"].data
        self._offsets = arrays[f"{name}_offsets"].data

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, row: int) -> str:
        return str(self._utf8[self._offsets[row] : self._offsets[row + 1]], "utf-8")

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self)))


class Vocabulary(Texts):
    """Sorted ids: the one boundary between an id and its row."""

    def __init__(self, arrays: Mapping[str, Array], name: str) -> None:
        super().__init__(arrays, name)
        self._stride = len(self) // MOST_SIGNPOSTS + 1

    def find(self, text: str) -> int | None:
        stop = min(bisect_right(self._signposts, text) * self._stride, len(self))
        row = bisect_left(self, text, max(stop - self._stride, 0), stop)
        return row if row < stop and self[row] == text else None

    @cached_property
    def _signposts(self) -> list[str]:
        """Some of the ids, in memory, which take a search most of its way without decoding any."""
        return [self[row] for row in range(0, len(self), self._stride)]
