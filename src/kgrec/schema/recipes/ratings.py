"""Declares the settings of KG-LSTM-UserCF."""

from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator


class RatingRecipe(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """The defaults are the default preset. A setting left at None is derived from the data."""

    # The triples and their embeddings
    attributes: tuple[str, ...] | None = Field(
        default=None, max_length=8, description="Item attributes that give triples, such as genres,director."
    )
    embedding: Literal["transh", "transe", "transr"] = Field(default="transh", description="Of the triples.")
    dimensions: int = Field(default=16, ge=2, le=256, description="The size of an embedding.")
    embedding_steps: int | None = Field(default=None, ge=1, description="Batches of ratings embedded.")
    embedding_rate: float = Field(default=0.03, gt=0, le=10, description="Adam's, for the embeddings.")

    # The LSTM
    hidden: int = Field(default=24, ge=2, le=512, description="The size of its state and of a user vector.")
    window: int = Field(default=256, ge=2, le=4096, description="How many of the latest ratings it reads.")
    dropout: float = Field(default=0.5, ge=0, lt=1, description="Between the LSTM and the linear layer.")
    batch_size: int = Field(default=100, ge=1, le=65_536, description="Users in a step.")
    optimizer: Literal["adam", "adagrad"] = Field(default="adam", description="Of the LSTM.")
    learning_rate: float = Field(default=0.01, gt=0, le=10, description="Of the LSTM.")
    steps: int | None = Field(default=None, ge=1, description="Of the LSTM.")

    # The neighbours
    neighbours: int = Field(default=60, ge=1, le=1000, description="N, among those who rated the item.")
    similarity: Literal["product", "larger"] = Field(
        default="product", description="A_uv: cosine² × co-occurrence, or the larger of the two."
    )
    damping: float = Field(default=0.05, ge=0, le=1000, description="Added to the divisor of equation 4.")

    # The factor model
    factors: int | None = Field(
        default=None, ge=0, le=255, description="Its rank. With 0 the prediction is equation 4 alone."
    )
    sweeps: int | None = Field(default=None, ge=4, description="Gibbs sweeps, in each of its two fits.")

    @field_validator("attributes", mode="before")
    @classmethod
    def _split_at_commas(cls, names: object) -> object:
        return (
            [name.strip() for name in names.split(",") if name.strip()] if isinstance(names, str) else names
        )


# "A movie recommendation method based on knowledge graph and time series"
PAPER: dict[str, Any] = {
    "optimizer": "adagrad",
    "learning_rate": 0.13,
    "neighbours": 50,
    "similarity": "larger",
    "damping": 0.0,
    "factors": 0,
}
