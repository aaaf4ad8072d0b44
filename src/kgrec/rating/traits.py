"""What is known of a user besides what they rated: their attributes, and when they rated."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from kgrec.data.facts import FactScheme
from kgrec.kernels.arrays import Floats


class Traits:
    def __init__(self, edges: dict[str, list[float]], facts: Iterable[Sequence[str]], eras: Floats) -> None:
        self._scheme, self._eras = FactScheme(edges), eras.tolist()
        self._rows = {(name, value): row for row, (name, value) in enumerate(facts)}

    def __len__(self) -> int:
        return len(self._rows) + len(self._eras) + 1

    def of(self, attributes: Mapping[str, Any], middle: float) -> list[int]:
        """Rows for each known fact, and for the era of the user's middle rating if it has a date."""
        rows = [self._rows[fact] for fact in self._scheme.facts(attributes) if fact in self._rows]
        if not math.isnan(middle):
            rows.append(len(self._rows) + bisect_left(self._eras, middle))
        return rows
