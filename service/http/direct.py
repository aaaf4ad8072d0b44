"""Calls the busiest routes without FastAPI's dispatch, which costs more than a cached list does.

They are ordinary routes, and FastAPI answers any of them that needs more than is done here. Those that
take long lists are here too, since FastAPI validates a body on the event loop, however large it is.
"""

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, get_args

from fastapi import APIRouter, FastAPI, Request, Response, params
from fastapi.exceptions import RequestValidationError
from fastapi.routing import RouteContext, iter_route_contexts
from pydantic import TypeAdapter, ValidationError
from starlette.routing import BaseRoute, compile_path
from starlette.types import ASGIApp, Receive, Scope, Send

from kgrec.errors import InvalidInput

from .errors import EXPECTED, reply_for
from .inputs import StrictJsonRoute, parsed

INLINE_BYTES = 256 * 2**10

# Larger bodies are validated beside the event loop, one at a time, so that it keeps half of the interpreter.
_large_bodies = ThreadPoolExecutor(1, "bodies")


class DirectRoute(StrictJsonRoute):
    """Marks an async endpoint that takes `request`, path parameters and `body`, and returns a `Response`."""


def direct_router(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], route_class=DirectRoute)


class Shortcut(NamedTuple):
    route: BaseRoute
    pattern: re.Pattern[str]
    endpoint: Callable[..., Awaitable[Response]]
    validators: dict[str, Callable[[Any], Any]]

    async def answer(self, request: Request, arguments: dict[str, Any]) -> Response:
        body = await request.body() if "body" in self.validators else None
        if body and len(body) > INLINE_BYTES:
            await asyncio.get_running_loop().run_in_executor(_large_bodies, self._validate, arguments, body)
        else:
            self._validate(arguments, body)
        return await self.endpoint(request=request, **arguments)

    def _validate(self, arguments: dict[str, Any], body: bytes | None) -> None:
        if body == b"":
            raise InvalidInput("body: Field required")
        if body:
            arguments["body"] = parsed(body)
        for name, validate in self.validators.items():
            try:
                arguments[name] = validate(arguments[name])
            except ValidationError as error:
                problem, place = (
                    error.errors(include_input=False)[0],
                    ("body",) if name == "body" else ("path", name),
                )
                raise RequestValidationError([problem | {"loc": place + problem["loc"]}]) from None


class DirectRoutes:
    """Must be the innermost middleware. It is built when the app starts, and reads the routes then."""

    def __init__(self, app: ASGIApp, api: FastAPI) -> None:
        self._app = app
        self._shortcuts: dict[str, list[Shortcut]] = {}
        for route in iter_route_contexts(api.routes):
            if shortcut := _shortcut_to(route):
                for method in route.methods or ():
                    self._shortcuts.setdefault(method, []).append(shortcut)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for shortcut in self._shortcuts.get(scope.get("method", ""), ()):
            if match := shortcut.pattern.match(scope["path"]):
                scope["route"] = shortcut.route
                try:
                    reply = await shortcut.answer(Request(scope, receive), match.groupdict())
                except EXPECTED as error:
                    reply = reply_for(error)
                return await reply(scope, receive, send)
        return await self._app(scope, receive, send)


def _shortcut_to(route: RouteContext) -> Shortcut | None:
    """Return None for a route that has a dependency, whether its own, its router's or the app's."""
    if not isinstance(route.original_route, DirectRoute) or route.dependencies:
        return None
    assert route.path and route.endpoint
    pattern, _, in_path = compile_path(route.path)
    validators: dict[str, Callable[[Any], Any]] = {}
    for name, parameter in inspect.signature(route.endpoint).parameters.items():
        has_dependency = any(isinstance(note, params.Depends) for note in get_args(parameter.annotation))
        if has_dependency or parameter.default is not parameter.empty:
            return None
        if name == "body" or name in in_path:
            validators[name] = TypeAdapter(parameter.annotation).validate_python
        elif name != "request":
            return None
    return Shortcut(route.original_route, pattern, route.endpoint, validators)
