"""What every recommending model offers."""

import hashlib
from abc import ABC, abstractmethod
from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

from kgrec.data.catalogue import UNKNOWN, ItemMap
from kgrec.data.history import Profile
from kgrec.kernels.arrays import Array, Floats, Ints
from kgrec.rules.scored import NOTHING, Scored

POOL = 100


class Query[Taste](NamedTuple):
    taste: Taste  # whatever the model makes of a profile
    hidden: Ints  # model rows
    inputs: Sequence[Array | bytes]  # all that the pool depends on, besides the bundle

    def digest(self) -> str:
        lengths = array("q", map(len, self.inputs))
        return hashlib.sha256(b"".join([lengths, *self.inputs])).hexdigest()[:32]


class Pool(NamedTuple):
    """The part of a reply that is worth caching."""

    items: Scored  # model rows
    notes: Floats = NOTHING.scores  # whatever else the model's `head` reads


class Influence(NamedTuple):
    """How much each item of a history adds to the score of each listed item."""

    history: Ints  # catalogue rows
    amounts: Floats  # [listed, history]


class Model[Taste](ABC):
    """Ranks in two tiers: a pool of the best few, which is worth caching, and the rest, which few need."""

    items: ItemMap
    fallback: "Model[Any] | None" = None  # for a profile that says nothing to this one

    @abstractmethod
    def taste(self, profile: Profile, /) -> tuple[Taste, Sequence[Array | bytes]] | None:
        """The model's reading of a profile, and all that it depends on. None if it says nothing."""

    @abstractmethod
    def pools(self, queries: Sequence[Query[Taste]]) -> list[Pool]:
        """Each query's best unhidden items. Reads only the bundle, so any thread may ask."""

    @abstractmethod
    def scores(self, taste: Taste, rows: Ints, /) -> Scored:
        """Those of these catalogue rows that the model has an opinion of."""

    def head(self, pool: Pool) -> Scored:
        """The top of the list, in catalogue rows."""
        return Scored(self.items.to_catalogue.take(pool.items.rows), pool.items.scores)

    def influence(self, query: Query[Taste], rows: Ints) -> Influence | None:
        """For listed catalogue rows, if the model can tell."""
        return None

    def query(self, profile: Profile, hidden: Ints) -> Query[Taste] | None:
        if (read := self.taste(profile)) is None:
            return None
        taste, inputs = read
        hidden = self.items.to_model(hidden)
        hidden = hidden.compress(hidden != UNKNOWN)
        return Query(taste, hidden, [type(self).__name__.encode(), hidden, *inputs])
