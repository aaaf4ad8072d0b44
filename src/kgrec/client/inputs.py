"""The types of the client's arguments. scripts/client_inputs.py writes them from `kgrec.schema`."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Required, TypedDict

Id = str | int
Ids = list[str] | list[int] | list[Id] | tuple[Id, ...]  # not Sequence, which a lone id would pass for


class Action(TypedDict, total=False):
    item_id: Required[Id]
    type: Id | None
    rating: float | None
    value: float | None
    timestamp: float | str | datetime | None
    order_id: Id | None


class Event(Action, total=False):
    user_id: Required[Id]
    event_id: Id | None


class UserFields(TypedDict, total=False):
    title: str | None
    attributes: Mapping[str, Any]
    metadata: Mapping[str, Any]


class ItemFields(UserFields, total=False):
    available: bool
    group_id: Id | None


class Item(ItemFields, total=False):
    item_id: Required[Id]


class Triple(TypedDict, total=False):
    head: Required[Id]
    relation: Required[Id]
    tail: Required[Id]


class Boost(TypedDict, total=False):
    filter: Required[str]
    factor: Required[float]


class ListOptions(TypedDict, total=False):
    k: int
    offset: int
    exclude: Ids
    candidates: Ids | None
    filter: str | None
    boost: Sequence[str | Boost]
    diversity: float
    explain: bool
    fields: Ids
    include_seen: bool | None


class SimilarOptions(ListOptions, total=False):
    kind: Literal["alike", "together"]
    user_id: Id | None


class TrainingRequest(TypedDict, total=False):
    preset: Literal["default", "paper"]
    only: Literal["ranking", "ratings"] | None
    settings: Mapping[str, Any]
    seed: int
    device: Literal["auto", "cpu", "cuda"]
    threads: int | None
    warm_start: bool


class Subject(TypedDict, total=False):
    user_id: Id | None
    history: Sequence[str | int | Action]


class RecommendOptions(ListOptions, total=False):
    model: Literal["auto", "kdgat", "kg-lstm-usercf", "popular", "again", "trending"]
    at: float | str | datetime | None
    basket: Ids
    q: str | None


class ListRequest(Subject, RecommendOptions, total=False):
    pass


class Pair(TypedDict, total=False):
    user_id: Id | None
    item_id: Required[Id]


class PredictQuery(TypedDict, total=False):
    explain: bool


class PredictOptions(PredictQuery, Subject, total=False):
    pass


class PathsOptions(Subject, total=False):
    limit: int


class AudienceOptions(TypedDict, total=False):
    k: int
    offset: int
    include_seen: bool | None


class SimilarUsersQuery(TypedDict, total=False):
    k: int
    model: Literal["kdgat", "kg-lstm-usercf"]


class InterestsQuery(TypedDict, total=False):
    k: int
    attribute: Id | None


class NeighbourhoodQuery(TypedDict, total=False):
    limit: int


class HistoryPage(TypedDict, total=False):
    limit: int
    offset: int


class EventSelection(TypedDict, total=False):
    event_id: Id | None
    item_id: Id | None
    type: Id | None
    order_id: Id | None


class SearchOptions(TypedDict, total=False):
    ids: Ids
    limit: int
    offset: int


class JobsQuery(TypedDict, total=False):
    limit: int
