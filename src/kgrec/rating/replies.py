"""What a rating prediction says."""

from typing import Literal

from pydantic import BaseModel, Field

Source = Literal["personalized", "item_mean", "user_mean", "global_mean"]


class Neighbour(BaseModel):
    user_id: str
    rating: float
    similarity: float


class Evidence(BaseModel):
    text: str
    neighbours: int = Field(description="Similar users whose ratings of the item went into the prediction.")
    mean_rating: float | None = Field(description="Theirs, weighted by similarity.")
    ratings: dict[str, int] = Field(description="How many of them gave each rating.")
    users: list[Neighbour] | None = Field(default=None, description="The closest of them. Admin key only.")


class Prediction(BaseModel):
    user_id: str | None
    item_id: str
    rating: float
    interval: tuple[float, float] = Field(description="Holds the true rating 80% of the time.")
    source: Source = Field(
        description="`item_mean` for an unknown user, `user_mean` for an unknown item, `global_mean` for both."
    )
    evidence: Evidence | None = None
