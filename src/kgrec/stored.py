"""The JSON of what the API stores, as it reads back. The service and the client share these types."""

from typing import Annotated, Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

Moment = Annotated[str, Field(json_schema_extra={"format": "date-time"})]


class Described(TypedDict):
    title: str | None
    attributes: dict[str, Any]
    metadata: dict[str, Any]


class SavedUser(Described):
    user_id: str


class SavedItem(Described):
    item_id: str
    available: bool
    group_id: str | None


class StoredUser(SavedUser):
    events: int


class StoredItem(SavedItem):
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
    trigger: Literal["requested", "first data", "schedule", "new events"]
    request: dict[str, Any]
    stage: str | None
    progress: Annotated[float, Field(description="Of the stage, from 0 to 1.")]
    seconds_left: Annotated[float | None, Field(description="In the stage.")]
    curves: Annotated[dict[str, list[list[int | float]]], Field(description="[step, value], by name.")]
    attempts: int
    result: dict[str, Any]
    error: str | None
    created_at: Moment
    started_at: Moment | None
    finished_at: Moment | None


class Jobs(TypedDict):
    jobs: list[Job]


class Version(TypedDict):
    version: str
    active: bool
    pruned: Annotated[bool, Field(description="Its bundle is gone, so it cannot be activated.")]
    created_at: Moment
    data_revision: int
    events: int
    settings: dict[str, Any]
    metrics: Annotated[dict[str, float], Field(description="On held-out events, before the final refit.")]
    timings: Annotated[dict[str, float], Field(description="Seconds.")]
    notes: list[str]


class Models(TypedDict):
    active: str | None
    held: Annotated[bool, Field(description="After a rollback: nothing retrains by itself until asked.")]
    models: list[Version]
