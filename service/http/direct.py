"""A short way to the busiest routes. FastAPI's own costs more than a cached list does.

They are declared and described as any other route, and their inputs are checked by the same fields.
"""

from collections.abc import Iterable
from typing import Any

from fastapi import APIRouter, Response
from fastapi.exceptions import RequestValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from kgrec.errors import InvalidInput

from .inputs import StrictJsonRequest, StrictJsonRoute, as_json


class DirectRoute(StrictJsonRoute):
    """An async endpoint of `request`, plain path and query parameters, and at most one body."""

    async def answer(self, request: StrictJsonRequest, path: dict[str, str]) -> Response:
        given: list[tuple[Any, Any, tuple[str, ...]]] = [
            (field, path[field.name], ("path", field.name)) for field in self.dependant.path_params
        ]
        for field in self.dependant.query_params if request.scope["query_string"] else ():
            if field.name in request.query_params:
                given.append((field, request.query_params[field.name], ("query", field.name)))
        for field in self.dependant.body_params:
            if not await request.body():
                raise InvalidInput("body: Field required")
            given.append((field, await request.json(), ("body",)))
        arguments: dict[str, Any] = {"request": request}
        for field, value, place in given:
            arguments[field.name], errors = field.validate(value, loc=place)
            if errors:
                raise RequestValidationError(errors)
        reply = await self.endpoint(**arguments)
        return reply if isinstance(reply, Response) else as_json(reply)


def direct_router(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], route_class=DirectRoute)


class DirectRoutes:
    def __init__(self, app: ASGIApp, routers: Iterable[APIRouter]) -> None:
        self._app = app
        self._routes = [route for each in routers for route in each.routes if isinstance(route, DirectRoute)]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for route in self._routes:
            if scope.get("method") in (route.methods or ()) and (
                match := route.path_regex.match(scope["path"])
            ):
                scope["route"] = route
                reply = await route.answer(StrictJsonRequest(scope, receive), match.groupdict())
                return await reply(scope, receive, send)
        return await self._app(scope, receive, send)
