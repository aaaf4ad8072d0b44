from typing import Literal

from fastapi import Response
from fastapi.responses import RedirectResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel

from .. import metrics
from ..inputs import router_for
from ..runtime import RuntimeDep

router = router_for("probes")


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(Health):
    model_version: str | None
    stale: bool
    indexes: dict[str, str]


@router.get("/healthz")
async def health() -> Health:
    """The process is alive."""
    return Health()


@router.get("/readyz")
async def readiness(runtime: RuntimeDep) -> Readiness:
    """The process can answer, even with no model or no database; and where its FAISS indexes are."""
    recommender, stale = await runtime.follower.view()
    indexes = {index.name: index.device for index in recommender.indexes}
    return Readiness(model_version=recommender.live.version, stale=stale, indexes=indexes)


@router.get("/metrics", response_class=Response)
def prometheus_metrics(runtime: RuntimeDep) -> Response:
    return Response(metrics.exposition(runtime.database), media_type=CONTENT_TYPE_LATEST)


@router.get("/", include_in_schema=False)
async def home() -> Response:
    return RedirectResponse("docs")
