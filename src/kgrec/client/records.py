"""What the API stores, as it reads back."""

from typing import Any, Literal

from typing_extensions import TypedDict


class Described(TypedDict):
    title: str | None
    attributes: dict[str, Any]
    metadata: dict[str, Any]


class User(Described):
    user_id: str


class Item(Described):
    item_id: str
    available: bool
    group_id: str | None


class StoredUser(User):
    events: int


class StoredItem(Item):
    events: int


class StoredEvent(TypedDict):
    user_id: str
    item_id: str
    type: str | None
    rating: float | None
    value: float | None
    timestamp: float | None
    order_id: str | None
    event_id: str | None


class Interactions(TypedDict):
    user_id: str
    interactions: list[StoredEvent]


class Job(TypedDict):
    id: int
    kind: Literal["train", "import"]
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    trigger: str
    request: dict[str, Any]
    stage: str | None
    progress: float
    seconds_left: float | None
    curves: dict[str, list[list[float]]]
    attempts: int
    result: dict[str, Any]
    error: str | None
    created_at: str
    started_at: str | None
    finished_at: str | None


class Jobs(TypedDict):
    jobs: list[Job]


class Version(TypedDict):
    version: str
    active: bool
    pruned: bool
    created_at: str
    data_revision: int
    events: int
    settings: dict[str, Any]
    metrics: dict[str, float]
    timings: dict[str, float]
    notes: list[str]


class Models(TypedDict):
    active: str | None
    held: bool
    models: list[Version]
