"""What every recommending model offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from kgrec.data.catalogue import UNKNOWN, ItemMap
from kgrec.data.history import Profile
from kgrec.kernels.arrays import Floats, Ints
from kgrec.ranking.pipeline import SHORTLIST
from kgrec.ranking.requests import Request
from kgrec.rules.scored import NOTHING, Scored
from kgrec.schema.replies import ListSource, Reason

POOL = SHORTLIST


@dataclass(slots=True)
class Query:
    request: Request
    keeps_workings: bool = False
    workings: Any = None  # what the model kept from computing the pool, which `influence` can use again


class Listing(NamedTuple):
    items: Scored  # catalogue rows
    source: ListSource
    reasons: list[list[Reason]] | None = None


class Pool(NamedTuple):
    """The part of a reply that is worth caching."""

    items: Scored  # model rows
    notes: Floats = NOTHING.scores  # whatever else the model's `head` reads


class Influence(NamedTuple):
    """How much each item of a history adds to the score of each listed item."""

    history: Ints  # catalogue rows
    amounts: Floats  # [listed, history]


class Model(ABC):
    """Ranks in two tiers: a pool of the best few, which is worth caching, and the rest, which few need."""

    items: ItemMap
    fallback: "Model | None" = None  # for a profile that says nothing to this one

    def request(self, profile: Profile, hidden: Ints) -> Request | None:
        """Return what the model reads of a profile in catalogue rows, or None if that is nothing."""
        request = self.translated(profile, hidden)
        return request if request.events else None

    def translated(self, profile: Profile, hidden: Ints) -> Request:
        """Return a request in the model's rows, without the items that it was not trained on."""
        hidden = self.items.to_model(hidden)
        events = self.items.known(profile.events)
        return Request(events, profile.attributes, profile.user_id, hidden.compress(hidden != UNKNOWN))

    @abstractmethod
    def pools(self, queries: Sequence[Query]) -> list[Pool]:
        """Return each query's best unhidden items. It reads only the bundle, so any thread may ask."""

    @abstractmethod
    def scores(self, query: Query, rows: Ints) -> Scored:
        """Return those of these catalogue rows that the model can score."""

    def head(self, query: Query, pool: Pool) -> Scored:
        """Return the top of the list, in catalogue rows."""
        return Scored(self.items.to_catalogue.take(pool.items.rows), pool.items.scores)

    def influence(self, query: Query, rows: Ints) -> Influence | None:
        """Return what led to these catalogue rows, if the model can tell."""
        return None
