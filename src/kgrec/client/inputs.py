"""What the client's methods take. The server checks the values, and names the field that is wrong."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NotRequired, Required, TypedDict

Id = str | int
Ids = list[str] | list[int] | list[Id] | tuple[Id, ...]  # not Sequence, which a lone id would pass for


class Action(TypedDict, total=False):
    item_id: Required[Id]
    type: str | None
    rating: float | None
    value: float | None
    timestamp: float | str | datetime | None
    order_id: Id | None


class Event(Action):
    user_id: Id
    event_id: NotRequired[Id | None]


class UserFields(TypedDict, total=False):
    title: str | None
    attributes: Mapping[str, Any]
    metadata: Mapping[str, Any]


class ItemFields(UserFields, total=False):
    available: bool
    group_id: Id | None


class NewItem(ItemFields):
    item_id: Id


class Triple(TypedDict):
    head: Id
    relation: str
    tail: Id


class Pair(TypedDict):
    user_id: NotRequired[Id]
    item_id: Id


class Selection(TypedDict, total=False):
    event_id: Id
    item_id: Id
    type: str
    order_id: Id


class Page(TypedDict, total=False):
    limit: int
    offset: int


class Who(TypedDict, total=False):
    """A stored user, a history that is not stored, or both."""

    user_id: Id | None
    history: Sequence[Id | Action]


class ListOptions(TypedDict, total=False):
    k: int
    offset: int
    exclude: Ids
    candidates: Ids | None
    filter: str | None
    boost: list[str]  # each as FACTOR:FILTER
    diversity: float
    explain: bool
    fields: list[str]
    include_seen: bool


class RecommendOptions(ListOptions, total=False):
    model: Literal["auto", "kdgat", "kg-lstm-usercf", "popular"]


class SimilarOptions(ListOptions, total=False):
    kind: Literal["alike", "together"]
    user_id: Id | None


class ListRequest(RecommendOptions, Who):
    pass


class TrainingRequest(TypedDict, total=False):
    preset: Literal["default", "paper"]
    only: Literal["ranking", "ratings"] | None
    settings: Mapping[str, Any]
    seed: int
    device: Literal["auto", "cpu", "cuda"]
    threads: int | None
    warm_start: bool
