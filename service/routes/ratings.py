import asyncio
from collections.abc import Mapping, Sequence

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from kgrec.rating.pairs import Pairs
from kgrec.schema import limits
from kgrec.schema.replies import Evidence, OnePrediction, Prediction, Predictions
from kgrec.schema.requests import PredictQuery, PredictRequest
from kgrec.service import metrics
from kgrec.service.http.direct import direct_router
from kgrec.service.http.inputs import QueryOf, as_json
from kgrec.service.serving.batched import OnePair
from kgrec.service.serving.deadline import within
from kgrec.service.serving.runtime import runtime_of
from kgrec.store import catalogue
from kgrec.store.database import Database

router = direct_router("ratings")
query = QueryOf(PredictQuery)

# Less work than this stays on the event loop, where it costs less than handing it to a thread.
INLINE_PAIRS, INLINE_EVENTS = 16, 5_000


@router.post("/ratings/predict", response_model=OnePrediction | Predictions, openapi_extra=query.openapi)
async def predict_ratings(body: PredictRequest, request: Request) -> Response:
    """Predict the rating that a user would give an item, for one pair or for many in order."""
    runtime = runtime_of(request)
    view = await runtime.follower.view()
    predictor = view.recommender.predictor
    explain = query(request, view.live.catalogue).explain or body.explain
    user_ids = body.user_ids()
    loading = [runtime.profile(view, user_id, body.history) for user_id in dict.fromkeys(user_ids)]
    found = [await loading[0]] if len(loading) == 1 else await asyncio.gather(*loading)
    profiles, stale = [profile for profile, _ in found], any(is_stale for _, is_stale in found)
    events = sum(len(profile.events) for profile in profiles)
    is_short = not explain and len(user_ids) <= INLINE_PAIRS and events <= INLINE_EVENTS
    reply: Mapping[str, object]
    if is_short and body.item_id:
        reply = await runtime.predictions.submit(OnePair(view.recommender, profiles[0], body.item_id))
    else:
        pairs = Pairs(view.live.catalogue, user_ids, body.item_ids())
        # Whether a neighbour has been deleted cannot be known while the database is out of reach.
        named = request.scope["role"] == "admin" and not stale

        def predict() -> tuple[list[Prediction], Sequence[Evidence]]:
            predictions = pairs.predictions(predictor, profiles)
            return predictions, pairs.explain(predictor, profiles, predictions, named) if explain else ()

        predictions, evidence = predict() if is_short else await asyncio.to_thread(predict)
        if evidence and named:
            await within(limits.READ_SECONDS, run_in_threadpool(_forget_deleted, runtime.database, evidence))
        reply = predictions[0] if body.item_id else {"predictions": predictions}
    if stale:
        metrics.STALE.inc()
    version = view.live.version
    return as_json({**reply, "model_version": version, **({"stale": True} if stale else {})})


def _forget_deleted(database: Database, evidence: Sequence[Evidence]) -> None:
    """Take out the users who were deleted after training, and are in the bundle until it is scrubbed."""
    named = {user["user_id"] for each in evidence for user in each["users"]}
    existing = catalogue.existing_ids(database, "user", list(named))
    for each in evidence:
        each["users"] = [user for user in each["users"] if user["user_id"] in existing]
