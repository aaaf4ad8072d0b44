"""Attributes as facts of the graph: `{"genre": ["a", "b"], "year": 1994}` is three (name, value) pairs."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

Fact = tuple[str, str]

BUCKETS = 12
MOST_PEERS = 40  # of one arm
MOST_CODES = 24  # up to this many distinct numbers are categories, such as occupations 0 to 20
CODE_NAME = re.compile(r"(?:^|[\W_])(?i:id|code|zip|zipcode|postcode)s?$|[a-z](?:Id|ID|Code)s?$")


class Arm(NamedTuple):
    """One of an item's triples, and who else has the same relation to the same entity."""

    relation: str
    entity: str
    outgoing: bool  # the item is the head
    peers: list[str]


@dataclass(frozen=True)
class FactScheme:
    """How each numeric attribute is bucketed. Saved with a model, so later items get the same buckets."""

    edges: dict[str, list[float]]

    @classmethod
    def fit(cls, catalogue: Iterable[Mapping[str, Any]]) -> Self:
        numbers = defaultdict(list)
        for attributes in catalogue:
            for name, value in values_of(attributes):
                if is_number(value):
                    numbers[name].append(value)
        shares = np.arange(1, BUCKETS) / BUCKETS
        return cls(
            {
                name: np.unique(np.quantile(np.array(values, float), shares, method="higher")).tolist()
                for name, values in numbers.items()
                if len(set(values)) > MOST_CODES and not CODE_NAME.search(name)
            }
        )

    def facts(self, attributes: Mapping[str, Any]) -> list[Fact]:
        return list(dict.fromkeys((name, self._label(name, value)) for name, value in values_of(attributes)))

    def _label(self, name: str, value: Any) -> str:
        edges = self.edges.get(name)
        if edges is None or not is_number(value):
            return as_text(value)
        above = bisect_right(edges, value)
        if above == 0:
            return f"under {as_text(edges[0])}"
        if above == len(edges):
            return f"{as_text(edges[-1])} or more"
        return f"{as_text(edges[above - 1])} to under {as_text(edges[above])}"


def values_of(attributes: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each (name, value), with lists spread out and blanks left out."""
    for name, values in attributes.items():
        for value in values if isinstance(values, list) else (values,):
            if value is not None and value != "":
                yield name, value


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def as_text(value: object) -> str:
    """One spelling for equal values: 7, 7.0 and "7" are all `7`."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
