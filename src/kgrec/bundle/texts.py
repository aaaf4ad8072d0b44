"""Lists of strings that stay on disk, so that worker processes share them."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from ..arrays import Array, offsets_of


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

    def find(self, text: str) -> int | None:
        row = bisect_left(self, text)
        return row if row < len(self) and self[row] == text else None
