"""Declares the JSON of the API's replies, for the routes and for the client."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from pydantic import Field

ListSource = Literal["personalized", "popular", "similar", "together", "trending"]
Role = Literal["api", "admin"]
JobKind = Literal["train", "import"]
JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
JobTrigger = Literal["requested", "first data", "schedule", "new events"]
Stale = Annotated[bool, Field(description="The database could not be read, so new writes may be missing.")]


class Problem(TypedDict):
    detail: str


class Reason(TypedDict):
    text: str
    item_id: NotRequired[str]
    relation: NotRequired[str]
    entity: NotRequired[str]


class ListedItem(TypedDict):
    item_id: str
    title: str | None
    score: float
    reasons: NotRequired[list[Reason]]
    attributes: NotRequired[dict[str, Any]]
    metadata: NotRequired[dict[str, Any]]
    group_id: NotRequired[str | None]


class ListReply(TypedDict):
    user_id: NotRequired[str | None]
    item_id: NotRequired[str]  # of a similar list
    model_version: str | None
    source: ListSource
    items: list[ListedItem]
    stale: NotRequired[Stale]


class BatchReply(TypedDict):
    results: list[ListReply]


Source = Literal["personalized", "item_mean", "user_mean", "global_mean"]


class Neighbour(TypedDict):
    user_id: str
    rating: float
    similarity: float


class Evidence(TypedDict):
    text: str
    neighbours: Annotated[int, Field(description="Similar users whose ratings of the item were counted.")]
    mean_rating: Annotated[float | None, Field(description="Theirs, weighted by similarity.")]
    ratings: Annotated[dict[str, int], Field(description="How many of them gave each rating.")]
    users: NotRequired[Annotated[list[Neighbour], Field(description="The closest. For the admin key only.")]]


class Prediction(TypedDict):
    user_id: str | None
    item_id: str
    rating: float
    interval: Annotated[tuple[float, float], Field(description="Holds the true rating 80% of the time.")]
    source: Annotated[
        Source, Field(description="A mean stands in if the user, the item or both are unknown.")
    ]
    evidence: NotRequired[Evidence]


class OnePrediction(Prediction):
    model_version: str | None
    stale: NotRequired[Stale]


class Predictions(TypedDict):
    predictions: list[Prediction]
    model_version: str | None
    stale: NotRequired[Stale]


class ScoredUser(TypedDict):
    user_id: str
    score: float


class SimilarUsers(TypedDict):
    user_id: str
    model_version: str | None
    users: list[ScoredUser]


class Audience(TypedDict):
    item_id: str
    users: list[ScoredUser]


class Interest(TypedDict):
    attribute: str
    value: str
    score: float
    items: int
    filter: str


class Interests(TypedDict):
    user_id: str
    interests: list[Interest]


class Found(TypedDict):
    item_id: str
    title: str | None
    available: bool


class SearchResults(TypedDict):
    total: int
    items: list[Found]


class Stored(TypedDict):
    stored: int
    duplicates: int


class Saved(TypedDict):
    saved: int


class Deleted(TypedDict):
    deleted: int


class Merged(TypedDict):
    user_id: str
    moved: int


class Node(TypedDict):
    key: Annotated[str, Field(description="What edges call it.")]
    kind: Literal["item", "attribute", "entity"]
    id: Annotated[str, Field(description="An item's or entity's id, or an attribute's value.")]
    label: str
    hops: Annotated[int, Field(description="From the item that was asked about.")]


class Edge(TypedDict):
    head: str
    relation: str
    tail: str


class Subgraph(TypedDict):
    item_id: str
    nodes: list[Node]
    edges: list[Edge]


class Health(TypedDict):
    status: Literal["ok"]


class Readiness(Health):
    model_version: str | None
    stale: Stale
    indexes: dict[str, str]


class Caller(TypedDict):
    role: Role
    example_user_ids: Annotated[list[str], Field(description="A few stored users. For the admin key only.")]


class Overview(TypedDict):
    events: int
    users: int
    items: int
    triples: int
    items_in_graph: Annotated[int, Field(description="Those with an attribute or a triple.")]
    model_version: str | None
    model_age_seconds: float | None


class Traffic(TypedDict):
    """Holds the totals of this server's workers since it started. Two readings give a rate."""

    server: Annotated[str, Field(description="Differs between replicas, and after a restart.")]
    measured_at: float
    requests: int
    server_errors: int
    latency_ms: Annotated[dict[str, float], Field(description="p50, p95 and p99, from a histogram.")]
    cache_hits: int
    cache_misses: int
    lists: int
    fallback_lists: Annotated[int, Field(description="Those that popularity answered.")]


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
    kind: JobKind
    state: JobState
    trigger: JobTrigger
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


class SyncSource(TypedDict):
    name: str
    location: Annotated[str, Field(description="Without its credentials.")]
    every_seconds: float
    state: Annotated[Literal["new", "started", "succeeded", "failed"], Field(description="Of the last run.")]
    started_at: Moment | None
    finished_at: Moment | None
    succeeded_at: Moment | None
    error: str | None
    import_id: Annotated[int | None, Field(description="Null if the last run failed, or found nothing new.")]
    outcomes: Annotated[dict[str, dict[str, int]], Field(description="The last run's counts, by kind.")]


class Sources(TypedDict):
    sources: list[SyncSource]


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
