import asyncio

from fastapi import Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from kgrec.replies import Health, Readiness

from .. import metrics
from ..inputs import router_for
from ..runtime import RuntimeDep

router = router_for("probes")


@router.get("/healthz")
async def health() -> Health:
    """The process is alive."""
    return Health(status="ok")


@router.get("/readyz")
async def readiness(runtime: RuntimeDep) -> Readiness:
    """The process can answer, even with no model or no database; and where its FAISS indexes are."""
    recommender, stale = await runtime.follower.view()
    indexes = {index.name: index.device for index in recommender.indexes}
    return Readiness(status="ok", model_version=recommender.live.version, stale=stale, indexes=indexes)


@router.get("/metrics", response_class=PlainTextResponse)
async def prometheus_metrics(runtime: RuntimeDep) -> Response:
    # The view has a deadline, so a database that hangs does not hang the scrape.
    database = None if (await runtime.follower.view()).stale else runtime.database
    return Response(await asyncio.to_thread(metrics.exposition, database), media_type=CONTENT_TYPE_LATEST)
