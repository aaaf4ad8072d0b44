"""Assembles the API."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline

from kgrec.schema.replies import Problem
from kgrec.settings import Settings
from kgrec.store import keys
from kgrec.store.database import Database

from .dashboard import files
from .http.access import DOCS_ASSETS, PUBLIC, Access
from .http.direct import DirectRoutes
from .http.errors import EXPECTED, reply_for
from .http.gateway import Gateway
from .routes import (
    admin,
    catalogue,
    examples,
    graph,
    interactions,
    overview,
    probes,
    ratings,
    recommendations,
    similar,
)
from .serving.runtime import Runtime

ROUTERS = (
    recommendations.router,
    ratings.router,
    interactions.direct,
    interactions.router,
    similar.direct,
    catalogue.direct,
    *(routes.router for routes in (similar, graph, catalogue, admin, overview, probes)),
)


def create_app(settings: Settings, keyless: bool = False) -> FastAPI:
    database = Database.open(settings)
    access = Access(partial(keys.accepted, database, settings), keyless)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.runtime = runtime = Runtime(database, settings)
        following = asyncio.create_task(runtime.follower.follow_while_idle())
        rotating = asyncio.create_task(access.follow_rotations())
        yield
        following.cancel()
        rotating.cancel()
        await runtime.close()

    app = FastAPIOffline(
        title="kgrec",
        version=version("kgrec"),
        summary="Recommendations from a collaborative knowledge graph.",
        lifespan=lifespan,
        static_url=DOCS_ASSETS,
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # asked about on every request
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": {"model": Problem}, "5XX": {"model": Problem}},
        exception_handlers=dict.fromkeys((*EXPECTED, Exception), _explain),
    )
    for router in ROUTERS:
        app.include_router(router)
    files.mount(app)
    _complete_document(app)
    # Each goes around those before it, so a middleware that is added later sees every request.
    app.add_middleware(DirectRoutes, api=app)
    app.add_middleware(Gateway, access, settings.access_log)
    return app


async def _explain(request: Request, error: Exception) -> Response:
    return reply_for(error)


def _complete_document(app: FastAPI) -> None:
    """Add examples, and the keys, which the gateway checks without FastAPI knowing of them."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations in document["paths"].items():
            for operation in operations.values():
                operation["security"] = [] if path in PUBLIC else [{"key": []}]
                _add_examples(operation)
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def _add_examples(operation: dict[str, Any]) -> None:
    name = operation["operationId"]
    for parameter in operation.get("parameters", ()):
        if parameter["in"] == "path":
            parameter["example"] = examples.PARAMETERS.get(parameter["name"], 1)
    if name in examples.BODIES:
        operation["requestBody"]["content"]["application/json"]["example"] = examples.BODIES[name]
    if name in examples.REPLIES:
        success = operation["responses"][min(operation["responses"])]
        success["content"]["application/json"]["example"] = examples.REPLIES[name]
