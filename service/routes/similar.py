from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from kgrec.errors import NotFound
from kgrec.schema.options import AudienceOptions, SimilarOptions
from kgrec.schema.replies import Audience, Interests, ListReply, ScoredUser, SimilarUsers
from kgrec.schema.requests import InterestsQuery, SimilarUsersQuery
from kgrec.service.http.access import require_admin
from kgrec.service.http.direct import direct_router
from kgrec.service.http.inputs import PathId, QueryOf, as_json, router_for
from kgrec.service.serving.lists import reply_of
from kgrec.service.serving.runtime import RuntimeDep, runtime_of
from kgrec.store import catalogue

direct, router = direct_router("similar"), router_for("similar")
query = QueryOf(SimilarOptions)


@direct.get("/items/{item_id}/similar", response_model=ListReply, openapi_extra=query.openapi)
async def similar_items(item_id: PathId, request: Request) -> Response:
    """List items like this one, or those ordered with it."""
    runtime = runtime_of(request)
    view = await runtime.follower.view()
    options = query(request, view.live.catalogue)
    profile, stale = await runtime.profile(view, options.user_id)
    listing = view.recommender.similar_items(item_id, profile, options)
    return as_json({"item_id": item_id, **reply_of(view, listing, options, stale)})


@router.get("/items/{item_id}/audience")
async def item_audience(
    item_id: PathId, asked: Annotated[AudienceOptions, Query()], request: Request, runtime: RuntimeDep
) -> Audience:
    """List the users who are likeliest to take an item. It needs the admin key."""
    require_admin(request.scope["role"])
    live = (await runtime.follower.view()).live
    target = live.recommender.audience_target(item_id)
    users = await run_in_threadpool(lambda: live.recommender.audiences(live.population()).of(target, asked))
    return Audience(item_id=item_id, users=users)


@router.get("/users/{user_id}/similar")
async def similar_users(
    user_id: PathId, asked: Annotated[SimilarUsersQuery, Query()], request: Request, runtime: RuntimeDep
) -> SimilarUsers:
    """List users with a like taste. It needs the admin key."""
    require_admin(request.scope["role"])
    view = await runtime.follower.view()
    profile, _ = await runtime.profile(view, user_id)

    def still_stored() -> list[ScoredUser]:
        if not catalogue.existing_ids(runtime.database, "user", [user_id]):
            raise NotFound(f"There is no user {user_id!r}.")
        count = 2 * asked.k
        while True:
            found = view.recommender.similar_users(profile, count, asked.model)
            existing = catalogue.existing_ids(runtime.database, "user", [other for other, _ in found])
            if len(existing) >= asked.k or len(found) < count:
                return [
                    ScoredUser(user_id=other, score=round(score, 6))
                    for other, score in found
                    if other in existing
                ][: asked.k]
            count *= 4

    users = await run_in_threadpool(still_stored)
    return SimilarUsers(user_id=user_id, model_version=view.live.version, users=users)


@router.get("/users/{user_id}/interests")
async def user_interests(
    user_id: PathId, asked: Annotated[InterestsQuery, Query()], runtime: RuntimeDep
) -> Interests:
    """List the user's strongest attribute values, each with the filter that selects its items."""
    view = await runtime.follower.view()
    profile, _ = await runtime.profile(view, user_id)
    return Interests(user_id=user_id, interests=view.recommender.interests(profile, asked.k, asked.attribute))
