import asyncio
from typing import Annotated, Any, cast

from fastapi import Body, Query, Request, Response
from pydantic import BaseModel

from kgrec.errors import InvalidInput
from kgrec.rules.search import search
from kgrec.schema.records import Item, Triple, User
from kgrec.schema.replies import (
    Found,
    Saved,
    SavedItem,
    SavedUser,
    SearchResults,
    Stored,
    StoredItem,
    StoredUser,
)
from kgrec.schema.requests import ItemBody, Many, SearchQuery, UserBody
from kgrec.service.http.direct import direct_router
from kgrec.service.http.inputs import PathId, as_json, one_or_many, router_for
from kgrec.service.serving.runtime import RuntimeDep, runtime_of
from kgrec.store import catalogue, triples

direct, router = direct_router("catalogue"), router_for("catalogue")

Items = Annotated[Many[Item], one_or_many(Item), Body()]


@router.get("/items")
async def search_items(asked: Annotated[SearchQuery, Query()], runtime: RuntimeDep) -> SearchResults:
    """Find the items whose title holds every word, the closest and most popular first."""
    known = (await runtime.follower.view()).live.catalogue
    if asked.ids:
        rows = [row for row in map(known.find, dict.fromkeys(asked.ids)) if row is not None]
    else:
        rows = await asyncio.to_thread(search, known, asked.q)
    page = rows[asked.offset : asked.offset + asked.limit]
    found = [
        Found(item_id=known.ids[row], title=known.title(row), available=bool(known.available[row]))
        for row in page
    ]
    return SearchResults(total=len(rows), items=found)


@direct.post("/items", response_model=Saved)
async def put_items(body: Items, request: Request) -> Response:
    """Create or replace items, all or nothing."""
    await runtime_of(request).writer.run(catalogue.put, "item", body)
    return as_json(Saved(saved=len(body)))


@direct.patch("/items", response_model=Saved)
async def patch_items(body: Items, request: Request) -> Response:
    """Change only the given fields, such as stock. Attributes and metadata merge; null removes one."""
    await runtime_of(request).writer.run(catalogue.patch_items, body)
    return as_json(Saved(saved=len(body)))


@router.get("/items/{item_id}")
def get_item(item_id: PathId, runtime: RuntimeDep) -> StoredItem:
    return cast(StoredItem, catalogue.get(runtime.database, "item", item_id))


@router.put("/items/{item_id}")
async def put_item(item_id: PathId, body: ItemBody, runtime: RuntimeDep) -> SavedItem:
    """Create or replace an item."""
    await runtime.writer.run(catalogue.put, "item", [item := Item(**_with_id(body, "item_id", item_id))])
    return cast(SavedItem, item.model_dump())


@router.delete("/items/{item_id}", status_code=204)
async def delete_item(item_id: PathId, runtime: RuntimeDep) -> None:
    """Stop listing an item, unless it is put back. Its events stay in their users' histories."""
    await runtime.writer.run(catalogue.delete, "item", item_id)


@router.get("/users/{user_id}")
def get_user(user_id: PathId, runtime: RuntimeDep) -> StoredUser:
    return cast(StoredUser, catalogue.get(runtime.database, "user", user_id))


@router.put("/users/{user_id}")
async def put_user(user_id: PathId, body: UserBody, runtime: RuntimeDep) -> SavedUser:
    """Create or replace a user's description. Their events stay."""
    await runtime.writer.run(catalogue.put, "user", [user := User(**_with_id(body, "user_id", user_id))])
    return cast(SavedUser, user.model_dump())


@router.delete("/users/{user_id}", status_code=204)
async def delete_user(user_id: PathId, runtime: RuntimeDep) -> None:
    """Erase a user with all of their events. A worker then erases them from the kept models too."""
    await runtime.writer.run(catalogue.delete, "user", user_id)


@direct.post("/triples", response_model=Stored)
async def add_triples(
    body: Annotated[Many[Triple], one_or_many(Triple), Body()], request: Request
) -> Response:
    """Add facts to the knowledge graph. They count from the next training."""
    stored = await runtime_of(request).writer.run(triples.add, body)
    return as_json(Stored(stored=stored, duplicates=len(body) - stored))


def _with_id(body: BaseModel, name: str, from_path: str) -> dict[str, Any]:
    fields = body.model_dump()
    if fields[name] not in (None, from_path):
        raise InvalidInput(f"{name}: differs from the id in the path")
    return fields | {name: from_path}
