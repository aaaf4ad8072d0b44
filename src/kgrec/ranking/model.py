"""What every recommending model offers."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ..arrays import Array, Floats, Ints
from ..history import Profile
from ..live.catalogue import UNKNOWN, ItemMap
from ..rules.arrangement import Scored

POOL = 100

Taste = TypeVar("Taste")


@dataclass(frozen=True)
class Query(Generic[Taste]):
    taste: Taste  # whatever the model makes of a profile
    hidden: Ints  # model rows
    key: bytes  # equal keys give equal pools, in any process with the same bundle


class Influence(NamedTuple):
    """How much each item of a history adds to the score of each listed item."""

    history: Ints  # catalogue rows
    amounts: Floats  # [history, listed]


class Model(ABC, Generic[Taste]):
    """Ranks in two tiers: a pool of the best few, which is worth caching, and the rest, which few need."""

    items: ItemMap

    @abstractmethod
    def taste(self, profile: Profile) -> tuple[Taste, Sequence[Array | bytes]] | None:
        """The model's reading of a profile, and all that it depends on. None if it says nothing."""

    @abstractmethod
    def pools(self, queries: Sequence[Query[Taste]]) -> list[Scored]:
        """Each query's best unhidden items, in model rows. Reads only the bundle, so any thread may ask."""

    @abstractmethod
    def scores(self, taste: Taste) -> Scored:
        """Every item that the model has an opinion of, in catalogue rows."""

    def head(self, taste: Taste, pool: Scored) -> Scored:
        """The top of the list, in catalogue rows."""
        return Scored(self.items.to_catalogue[pool.rows], pool.scores)

    def influence(self, query: Query[Taste], rows: Ints) -> Influence | None:
        """For listed catalogue rows, if the model can tell."""
        return None

    def query(self, profile: Profile, hidden: Ints) -> Query[Taste] | None:
        if (read := self.taste(profile)) is None:
            return None
        taste, inputs = read
        hidden = self.items.to_model(hidden)
        hidden = hidden[hidden != UNKNOWN]
        return Query(taste, hidden, _digest([type(self).__name__.encode(), hidden, *inputs]))


def _digest(pieces: Sequence[Any]) -> bytes:
    digest = hashlib.sha256(np.array([len(piece) for piece in pieces]).tobytes())
    for piece in pieces:
        digest.update(piece)
    return digest.digest()[:16]
