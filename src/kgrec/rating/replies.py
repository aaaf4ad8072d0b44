"""What a rating prediction says."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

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
