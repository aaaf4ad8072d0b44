"""What an evaluation found. As JSON, it has the same names."""

from dataclasses import dataclass
from typing import Any

from .intervals import Estimate

Figures = dict[str, Estimate]


@dataclass(frozen=True)
class Setup:
    split: str
    cut: float | None  # the last known time, for a split at one time
    k: int
    training: dict[str, Any]
    known_events: int
    test_users: int
    scored_users: int  # a sample, if they are too many
    scored_pairs: int
    catalogue: int


@dataclass(frozen=True)
class Group:
    name: str
    users: int
    ndcg: Figures  # by model


@dataclass(frozen=True)
class NewItems:
    """Lists of only the items that have no known event."""

    items: int
    users: int
    ndcg: Figures  # of auto, and of a random order


@dataclass(frozen=True)
class Ranking:
    models: dict[str, Figures]  # by model, then metric
    differences: dict[str, dict[str, Figures]]  # by kgrec's model, then the other, then metric
    groups: list[Group]
    among_new_items: NewItems | None
    ease_penalty: float
    ease_is_exact: bool


@dataclass(frozen=True)
class VisitScores:
    """Means over the replayed visits that have an answer to one target."""

    visits: int
    users: int
    models: dict[str, Figures]  # by model, then metric
    differences: dict[str, Figures]  # auto's figures less each other model's
    peer_settings: dict[str, dict[str, float | None]]


@dataclass(frozen=True)
class RatingErrors:
    pairs: int
    models: dict[str, Figures]
    differences: dict[str, Figures]  # kgrec's error less each other model's


@dataclass(frozen=True)
class GraphEffect:
    users: int
    ndcg: Figures  # by variant
    differences: Figures  # with the graph, less each other variant


@dataclass(frozen=True)
class Agreement:
    """How alike in their facts the items that share users are, over the same with shuffled links."""

    items: int
    ratio: float
    fits: bool


@dataclass(frozen=True)
class GraphStudy:
    known_items: GraphEffect | None  # None where the split leaves nobody to score
    new_items: GraphEffect | None
    agreement: dict[str, Agreement]  # of the triples and of the attributes, where there is enough to tell


@dataclass(frozen=True)
class Evaluation:
    setup: Setup
    next_visit: dict[str, VisitScores] | None  # by target, if the split is at one time and visits followed
    ranking: Ranking
    ratings: RatingErrors | None
    graph: GraphStudy | None
    notes: list[str]
