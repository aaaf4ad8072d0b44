from typing import Annotated

from fastapi import Body, Query, Request, Response

from kgrec.errors import InvalidInput
from kgrec.schema.records import Event
from kgrec.schema.replies import Deleted, Interactions, Merged, Stored
from kgrec.schema.requests import EventSelection, HistoryPage, Many, Merge
from kgrec.service.http.direct import direct_router
from kgrec.service.http.inputs import PathId, as_json, one_or_many, router_for
from kgrec.service.serving.runtime import RuntimeDep, runtime_of
from kgrec.store import events

direct, router = direct_router("interactions"), router_for("interactions")


@direct.post("/interactions", response_model=Stored)
async def add_interactions(
    body: Annotated[Many[Event], one_or_many(Event), Body()], request: Request
) -> Response:
    """Store one event or a list, all or nothing. The next request to any worker reflects them."""
    stored = await runtime_of(request).store(body)
    return as_json(Stored(stored=stored, duplicates=len(body) - stored))


@router.get("/users/{user_id}/interactions", response_model=Interactions)
def list_interactions(
    user_id: PathId, page: Annotated[HistoryPage, Query()], runtime: RuntimeDep
) -> Response:
    """List a user's events, newest first."""
    rows = events.newest_first(runtime.database, user_id, page.limit, page.offset)
    return as_json({"user_id": user_id, "interactions": rows})


@router.delete("/users/{user_id}/interactions")
async def delete_interactions(
    user_id: PathId, selection: Annotated[EventSelection, Query()], request: Request, runtime: RuntimeDep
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
