from typing import Annotated, Self

from fastapi import Body, Query, Request, Response
from pydantic import BaseModel, Field, model_validator

from kgrec.errors import InvalidInput
from kgrec.schema import limits
from kgrec.schema.records import Event, Id, Record
from kgrec.schema.replies import Deleted, Merged, Stored
from kgrec.service.http.direct import direct_router
from kgrec.service.http.inputs import Many, PathId, as_json, one_or_many, router_for
from kgrec.service.serving.runtime import RuntimeDep, runtime_of
from kgrec.store import events

direct, router = direct_router("interactions"), router_for("interactions")


class Interactions(BaseModel):
    user_id: str
    interactions: list[Event]


class Page(Record):
    limit: int = Field(default=100, ge=1, le=limits.LIST_LENGTH)
    offset: int = Field(default=0, ge=0, lt=2**31)


class Selection(Record):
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


@direct.post("/interactions")
async def add_interactions(
    batch: Annotated[Many[Event], one_or_many(Event), Body()], request: Request
) -> Stored:
    """Store one event or a list, all or nothing. The next request to any worker reflects them."""
    stored = await (await runtime_of(request)).store(batch)
    return Stored(stored=stored, duplicates=len(batch) - stored)


@router.get("/users/{user_id}/interactions", response_model=Interactions)
def list_interactions(user_id: PathId, page: Annotated[Page, Query()], runtime: RuntimeDep) -> Response:
    """A user's events, newest first."""
    rows = events.newest_first(runtime.database, user_id, page.limit, page.offset)
    return as_json({"user_id": user_id, "interactions": rows})


@router.delete("/users/{user_id}/interactions")
async def delete_interactions(
    user_id: PathId, selection: Annotated[Selection, Query()], request: Request, runtime: RuntimeDep
) -> Deleted:
    """Undo the events that match every query parameter given. With none, clear the user's history."""
    if request.headers.get("content-length", "0") != "0" or "transfer-encoding" in request.headers:
        raise InvalidInput("body: is not read here; choose events in the query, as in ?item_id=ID")
    return Deleted(
        deleted=await runtime.writer.run(events.delete, user_id, **selection.model_dump(exclude_none=True))
    )


@router.post("/users/{user_id}/merge")
async def merge_users(user_id: PathId, merge: Merge, runtime: RuntimeDep) -> Merged:
    """Move a visitor's events to their account."""
    source, target = merge.from_user_id or user_id, merge.into_user_id or user_id
    if source == target:
        raise InvalidInput("body: a user cannot be merged with themselves")
    return Merged(user_id=target, moved=await runtime.writer.run(events.merge, source, target))
