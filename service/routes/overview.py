import time

from fastapi import Request

from kgrec.schema.replies import Caller, Overview, Traffic
from kgrec.service.dashboard import traffic
from kgrec.service.http.inputs import router_for
from kgrec.service.serving.runtime import RuntimeDep
from kgrec.store import counts, graph, versions
from kgrec.store.user_ids import every_user_id

router = router_for("overview")

EXAMPLE_USERS = 6


@router.get("/caller")
def get_caller(request: Request, runtime: RuntimeDep) -> Caller:
    """Say which role the key in this request has."""
    role = request.scope["role"]
    examples = every_user_id(runtime.database, EXAMPLE_USERS) if role == "admin" else []
    return Caller(role=role, example_user_ids=examples)


@router.get("/overview")
def get_overview(runtime: RuntimeDep) -> Overview:
    """Say how much is stored, how much of it the graph covers, and how old the active model is."""
    stored, active = counts.read(runtime.database), versions.active(runtime.database)
    return Overview(
        events=stored.events,
        users=stored.users,
        items=stored.items,
        triples=stored.triples,
        items_in_graph=graph.count_items_in_graph(runtime.database),
        model_version=str(active.version) if active else None,
        model_age_seconds=round(time.time() - active.created_at) if active else None,
    )


@router.get("/overview/traffic")
def get_traffic() -> Traffic:
    """Sum up requests, latency, cache hits and fallbacks, apart from probes, admin and the overview."""
    return traffic.read()
