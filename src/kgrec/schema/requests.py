"""Declares the bodies and query strings that routes take, apart from records and a list's options."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from . import limits
from .options import Count, Offset, RecommendOptions
from .records import Action, Id, ItemFields, Record, UserFields


def _as_action(entry: object) -> object:
    return entry if isinstance(entry, dict | Action) else {"item_id": entry}


type Many[T] = Annotated[list[T], Field(max_length=limits.LIST_LENGTH, fail_fast=True)]
History = Many[Annotated[Action, BeforeValidator(_as_action, json_schema_input_type=str | int | Action)]]
Branches = Annotated[int, Field(ge=1, le=limits.BRANCHES)]
USUAL_BRANCHES = 6


class Subject(Record):
    """Says whom a request is about: a stored user, a history that is not stored, or both."""

    user_id: Id | None = None
    history: History = Field(
        default_factory=list, description="Item ids or events, oldest first. Never stored."
    )


class ListRequest(Subject, RecommendOptions):
    """Asks for one list."""


class BatchRequest(Record):
    requests: Many[ListRequest]
    distinct: bool = Field(default=False, description="Leave out of each list what the earlier ones hold.")

    @field_validator("requests", mode="before")
    @classmethod
    def _is_small_enough_to_validate(cls, requests: object) -> object:
        listed = requests[: limits.LIST_LENGTH] if isinstance(requests, list) else ()
        lists = (value for one in listed if isinstance(one, dict) for value in one.values())
        if sum(len(value) for value in lists if isinstance(value, list)) > limits.BATCH_ENTRIES:
            raise ValueError(f"their lists add up to more than the limit of {limits.BATCH_ENTRIES} entries")
        return requests

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if sum(request.k + request.offset for request in self.requests) > limits.BATCH_ITEMS:
            raise ValueError(
                f"the requests' k and offset add up to more than the limit of {limits.BATCH_ITEMS}"
            )
        return self


class Pair(Record):
    user_id: Id | None = Field(default=None, description="Default: the request's own user_id or history.")
    item_id: Id


class PredictQuery(Record):
    explain: bool = Field(default=False, description="Add how the user's neighbours rated the item.")


class PredictOptions(PredictQuery, Subject):
    """Holds what all the pairs of a request for ratings share."""


class PredictRequest(PredictOptions):
    item_id: Id | None = None
    pairs: Many[Pair] | None = None

    def user_ids(self) -> list[str | None]:
        return [self.user_id] if self.pairs is None else [pair.user_id or self.user_id for pair in self.pairs]

    def item_ids(self) -> list[str]:
        return [self.item_id] if self.item_id else [pair.item_id for pair in self.pairs or ()]

    @model_validator(mode="after")
    def _says_who_and_what(self) -> Self:
        if (self.item_id is None) == (self.pairs is None):
            raise ValueError("give either item_id or pairs")
        users = set(self.user_ids())
        if None in users and "history" not in self.model_fields_set:
            raise ValueError("give a user_id or a history")
        if self.history and len(users) > 1:
            raise ValueError("a history belongs to one user, but the pairs name several")
        return self


class SimilarUsersQuery(Record):
    k: Count = Field(default=10, description="How many users.")
    model: Literal["kdgat", "kg-lstm-usercf"] = "kdgat"


class InterestsQuery(Record):
    k: Count = Field(default=10, description="How many interests.")
    attribute: Id | None = Field(default=None, description="Keep only this attribute's values.")


class NeighbourhoodQuery(Record):
    limit: Branches = Field(default=USUAL_BRANCHES, description="How many facts.")


class PathsOptions(Subject):
    limit: Branches = Field(default=USUAL_BRANCHES, description="How many paths.")


class PathsRequest(PathsOptions):
    item_id: Id


class HistoryPage(Record):
    limit: int = Field(default=100, ge=1, le=limits.LIST_LENGTH)
    offset: Offset = 0


class EventSelection(Record):
    """Unknown parameters are refused, so that a misspelt one cannot select a whole history."""

    event_id: Id | None = None
    item_id: Id | None = None
    type: Id | None = None
    order_id: Id | None = None


class Merge(Record):
    from_user_id: Id | None = Field(default=None, description="A visitor whose events this user takes over.")
    into_user_id: Id | None = Field(default=None, description="Or the account that takes this user's events.")

    @model_validator(mode="after")
    def _has_one_direction(self) -> Self:
        if (self.from_user_id is None) == (self.into_user_id is None):
            raise ValueError("give either from_user_id or into_user_id")
        return self


# A record that was read can be changed and put back as it is.
class ItemBody(ItemFields):
    item_id: Id | None = None
    events: int | None = Field(default=None, exclude=True, description="Ignored.")


class UserBody(UserFields):
    user_id: Id | None = None
    events: int | None = Field(default=None, exclude=True, description="Ignored.")


class SearchOptions(Record):
    ids: list[Id] = Field(default=[], max_length=limits.K, description="Look these up, and do not search.")
    limit: Count = 20
    offset: Offset = 0


class SearchQuery(SearchOptions):
    q: str = Field(default="", max_length=limits.ID_LENGTH, description="An id, or words of a title.")


class JobsQuery(Record):
    limit: Count = 20
