import asyncio
import time

from fastapi import Request, Response

from kgrec.errors import InvalidInput
from kgrec.schema import limits
from kgrec.schema.options import RecommendOptions
from kgrec.schema.replies import BatchReply, ListReply
from kgrec.schema.requests import BatchRequest, ListRequest
from kgrec.service.http.direct import direct_router
from kgrec.service.http.inputs import PathId, QueryOf, as_json
from kgrec.service.serving.follower import View
from kgrec.service.serving.lists import recommend
from kgrec.service.serving.runtime import Runtime, runtime_of

router = direct_router("recommendations")
query = QueryOf(RecommendOptions)

# Other requests get their turn between the steps of a batch, which shrink if their lists are costly.
FIRST_STEP, LONGEST_STEP, STEP_SECONDS = 8, 32, 0.03


@router.get("/users/{user_id}/recommendations", response_model=ListReply, openapi_extra=query.openapi)
async def recommend_for_user(user_id: PathId, request: Request) -> Response:
    """List the best items for a user. One who is unknown gets popular items."""
    runtime = runtime_of(request)
    view = await runtime.follower.view()
    options = query(request, view.live.catalogue)
    profile, stale = await runtime.profile(view, user_id)
    return as_json(await recommend(runtime, view, profile, options, stale))


@router.post("/recommendations", response_model=ListReply, name="recommend")
async def recommend_for_history(body: ListRequest, request: Request) -> Response:
    """List the best items for a stored user, a history that is not stored, or both together."""
    runtime = runtime_of(request)
    return as_json(await _answer(runtime, await runtime.follower.view(), body, []))


@router.post("/recommendations/batch", response_model=BatchReply)
async def recommend_batch(body: BatchRequest, request: Request) -> Response:
    """Make many lists in order, such as the rows of a page."""
    runtime = runtime_of(request)
    view, step = await runtime.follower.view(), 1 if body.distinct else FIRST_STEP
    total, until = len(body.requests), time.monotonic() + limits.REQUEST_SECONDS
    results: list[ListReply] = []
    shown: list[str] = []

    async def answer(position: int) -> ListReply:
        try:
            return await _answer(runtime, view, body.requests[position], shown)
        except InvalidInput as error:
            raise InvalidInput(f"requests.{position}.{error}") from None

    while (done := len(results)) < total:
        if (started := time.monotonic()) > until:
            raise InvalidInput(
                f"requests: only {done} were answered within {limits.REQUEST_SECONDS} seconds; send fewer"
            )
        results += await asyncio.gather(*map(answer, range(done, min(done + step, total))))
        if body.distinct:
            shown += view.recommender.pages.with_variants([item["item_id"] for item in results[-1]["items"]])
        else:
            fitting = int(step * STEP_SECONDS / (time.monotonic() - started))
            step = max(1, min(fitting, LONGEST_STEP))
    return as_json(BatchReply(results=results))


async def _answer(runtime: Runtime, view: View, body: ListRequest, shown: list[str]) -> ListReply:
    profile, stale = await runtime.profile(view, body.user_id, body.history)
    return await recommend(runtime, view, profile, body, stale, shown)
