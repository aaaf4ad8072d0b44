from typing import Annotated

from fastapi import Query
from fastapi.concurrency import run_in_threadpool

from kgrec.schema.replies import Subgraph
from kgrec.schema.requests import NeighbourhoodQuery, PathsRequest
from kgrec.service.http.inputs import PathId, router_for
from kgrec.service.serving.runtime import RuntimeDep
from kgrec.store import graph

router = router_for("graph")


@router.get("/items/{item_id}/neighbourhood")
async def item_neighbourhood(
    item_id: PathId, query: Annotated[NeighbourhoodQuery, Query()], runtime: RuntimeDep
) -> Subgraph:
    """Show an item's most telling attributes and triples, and other items that share them."""
    recommender = (await runtime.follower.view()).recommender
    row = recommender.catalogue.row_of(item_id)
    arms = await run_in_threadpool(graph.arms_of, runtime.database, item_id)
    return recommender.surroundings(row, arms).neighbourhood(query.limit)


@router.post("/paths")
async def find_paths(body: PathsRequest, runtime: RuntimeDep) -> Subgraph:
    """Show the attributes and triples that join an item to what a user or a history liked."""
    view = await runtime.follower.view()
    recommender, (profile, _) = view.recommender, await runtime.profile(view, body.user_id, body.history)
    row = recommender.catalogue.row_of(body.item_id)
    sources = recommender.sources_of(profile, row)
    among = [recommender.catalogue.ids[source] for source in sources]
    arms = await run_in_threadpool(graph.arms_of, runtime.database, body.item_id, among)
    return recommender.surroundings(row, arms).paths(sources, body.limit)
