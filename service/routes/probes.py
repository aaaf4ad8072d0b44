import asyncio

from fastapi import Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from kgrec.schema.replies import Health, Readiness
from kgrec.service import metrics
from kgrec.service.http.inputs import router_for
from kgrec.service.serving.runtime import RuntimeDep

router = router_for("probes")


@router.get("/healthz")
async def health() -> Health:
    """The process is alive."""
    return Health(status="ok")


@router.get("/readyz")
async def readiness(runtime: RuntimeDep) -> Readiness:
    """The process can answer, even with no model or no database. The reply says where its indexes are."""
    live, stale = await runtime.follower.view()
    indexes = {index.name: index.device for index in live.recommender.indexes}
    return Readiness(status="ok", model_version=live.version, stale=stale, indexes=indexes)


@router.get("/metrics", response_class=PlainTextResponse)
async def prometheus_metrics(runtime: RuntimeDep) -> Response:
    # The view has a deadline, so a database that hangs does not hang the scrape.
    database = None if (await runtime.follower.view()).stale else runtime.database
    return Response(await asyncio.to_thread(metrics.exposition, database), media_type=CONTENT_TYPE_LATEST)
