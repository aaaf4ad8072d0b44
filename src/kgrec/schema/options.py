"""Declares what a caller may ask of a list."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from . import limits
from .records import Id, Record, Timestamp

ModelName = Literal["auto", "kdgat", "kg-lstm-usercf", "popular", "again", "trending"]
SimilarKind = Literal["alike", "together"]
Filter = Annotated[str, Field(max_length=limits.FILTER_LENGTH)]
Ids = Annotated[list[Id], Field(max_length=limits.LIST_LENGTH, fail_fast=True)]
Count = Annotated[int, Field(ge=1, le=limits.K)]
Offset = Annotated[int, Field(ge=0, lt=2**31)]


class Boost(Record):
    """Moves matching items up: a factor of 2 halves their position, and 0.5 doubles it."""

    filter: Filter
    factor: float = Field(ge=1 / limits.BOOST_FACTOR, le=limits.BOOST_FACTOR)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        factor, colon, condition = value.partition(":")
        if not colon:
            raise ValueError("must be FACTOR:FILTER, such as 2:genre = comedy")
        return {"factor": factor, "filter": condition}


def _split_lone_text(names: object) -> object:
    """Read `"year,genres"` as two names. The entries of a list are taken as they are."""
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else names


class ListOptions(Record):
    k: Count = Field(default=10, description="How many items.")
    offset: int = Field(default=0, ge=0, le=limits.OFFSET, description="How many to skip, for paging.")
    exclude: Ids = Field(default_factory=list, description="Item ids to leave out.")
    candidates: Ids | None = Field(default=None, description="Rank only these item ids.")
    filter: Filter | None = Field(default=None, examples=["genres in (Comedy, Drama) and year >= 1990"])
    boost: list[
        Annotated[Boost, BeforeValidator(lambda value: value, json_schema_input_type=str | Boost)]
    ] = Field(
        default_factory=list,
        max_length=limits.BOOSTS,
        description="FACTOR:FILTER; 2 halves an item's position.",
    )
    diversity: float = Field(default=0, ge=0, le=1, description="Trades relevance for variety.")
    explain: bool = Field(default=False, description="Give each item its reasons.")
    fields: Annotated[list[Id], BeforeValidator(_split_lone_text), Field(max_length=limits.FIELDS)] = Field(
        default_factory=list, description="Attributes and metadata to return, or * for all of them."
    )
    include_seen: bool | None = Field(
        default=None,
        description="Whether to list what the user has had. Default: if people come back to items.",
    )


class RecommendOptions(ListOptions):
    model: ModelName = "auto"
    at: Timestamp | None = Field(default=None, description="The moment that the list is for. Default: now.")
    basket: list[Id] = Field(
        default_factory=list, max_length=limits.K, description="Item ids. List what goes with them."
    )
    q: str | None = Field(
        default=None, max_length=limits.ID_LENGTH, description="List only titles with these words."
    )

    @model_validator(mode="after")
    def _basket_needs_auto(self) -> Self:
        if self.basket and self.model != "auto":
            raise ValueError(f"a basket makes its own list, and cannot go with model={self.model}")
        return self


class SimilarOptions(ListOptions):
    kind: SimilarKind = Field(default="alike", description="Together: in the same orders.")
    user_id: Id | None = Field(default=None, description="Personalises the list.")


class AudienceOptions(Record):
    k: Count = Field(default=10, description="How many users.")
    offset: Offset = Field(default=0, description="How many to skip, for paging.")
    include_seen: bool | None = Field(
        default=None, description="Whether to list who has had it. Default: if people come back to items."
    )
