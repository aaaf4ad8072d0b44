"""Reads ids, query strings and bodies for the routes, and writes their JSON."""

import re
from collections.abc import Awaitable, Callable, Coroutine
from functools import lru_cache
from typing import Annotated, Any
from urllib.parse import parse_qsl, unquote

import msgspec
import pydantic_core
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic import AfterValidator, BaseModel, BeforeValidator, ValidationError
from starlette.exceptions import HTTPException

from kgrec.data.catalogue import Catalogue
from kgrec.errors import InvalidInput, first_problem
from kgrec.schema import limits
from kgrec.schema.records import checked_id
from kgrec.service.serving.deadline import within

from .gateway import UPLOAD_PATH

LONGEST_REMEMBERED_QUERY = 500
LONG_READS = ("item_audience",)  # the routes that score every user
ID_LISTS = ("exclude", "candidates", "basket")
SEPARATOR = re.compile(r"(?<!\\),")  # a comma with no backslash before it


def decoded_id(text: str) -> str:
    """Decode an id from a path, which the gateway leaves percent-encoded."""
    return checked_id(unquote(text, errors="strict"))


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


PathId = Annotated[str, AfterValidator(decoded_id)]


def one_or_many(record: type[BaseModel]) -> BeforeValidator:
    return BeforeValidator(_listed, json_schema_input_type=record | list[record])  # type: ignore[valid-type]


class QueryOf[M: BaseModel]:
    """Reads a query string as a model. Requests that repeat one share the result: never change it."""

    def __init__(self, model: type[M]) -> None:
        self._model, schema = model, model.model_json_schema()
        self._lists = {
            name
            for name, field in schema["properties"].items()
            if "array" in str(field.get("anyOf", field.get("type")))
        }
        self._remembered = lru_cache(1024)(self._read_unless_ambiguous)
        described = schema["properties"]
        if "boost" in described:  # which a query can give only as text
            described["boost"]["items"] = {"type": "string"}
        self.openapi = {
            "parameters": [
                {"name": name, "in": "query", "description": field.get("description", ""), "schema": field}
                for name, field in described.items()
            ]
        }

    def __call__(self, request: Request, catalogue: Catalogue) -> M:
        text = request.scope["query_string"]
        if len(text) <= LONGEST_REMEMBERED_QUERY and (options := self._remembered(text)):
            return options
        values = self._values(text)
        for name in values.keys() & ID_LISTS:
            values[name] = [
                item_id
                for value in values[name]
                for item_id in (_split(value) if catalogue.find(value) is None else [value])
            ]
        return self._validated(values)

    def _read_unless_ambiguous(self, text: bytes) -> M | None:
        """Only the catalogue can say whether `a,b` is one id or two."""
        values = self._values(text)
        is_ambiguous = any("," in value for name in ID_LISTS for value in values.get(name, ()))
        return None if is_ambiguous else self._validated(values)

    def _values(self, text: bytes) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name, value in parse_qsl(text.decode(errors="replace"), keep_blank_values=True):
            if name in self._lists:
                values.setdefault(name, []).extend(_split(value) if name == "fields" else [value])
            elif values.setdefault(name, value) != value:
                raise InvalidInput(f"{name[:100]}: is given twice")
        return values

    def _validated(self, values: dict[str, Any]) -> M:
        try:
            return self._model.model_validate(values)
        except ValidationError as error:
            raise InvalidInput(first_problem(error, self._model.model_fields)) from None


def _split(text: str) -> list[str]:
    """Split a query's value at its commas. `\\,` is a comma that belongs to an id or a name."""
    parts = SEPARATOR.split(text)
    if len(parts) > 1:
        parts = [part.strip() for part in parts if part.strip()]
    return [part.replace("\\,", ",") for part in parts]


def parsed(body: bytes) -> Any:
    """Refuse NaN, half a surrogate pair and deep nesting, all of which Python's parser lets through."""
    try:
        return pydantic_core.from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as error:
        raise HTTPException(422, f"body: is not valid JSON ({error})") from None


class StrictJsonRequest(Request):
    async def json(self) -> Any:
        return parsed(await self.body())


class StrictJsonRoute(APIRoute):
    """It also has a deadline, unless it is the upload, which takes as long as its files do."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def handler(request: Request) -> Response:
            request = StrictJsonRequest(request.scope, request.receive)
            if request.scope["path"] == UPLOAD_PATH:
                return await handle(request)
            if request.method != "GET":
                await request.body()  # which a slow caller may take long to send
            is_short = request.method == "GET" and self.name not in LONG_READS
            return await within(limits.READ_SECONDS if is_short else limits.REQUEST_SECONDS, handle(request))

        return handler


def as_json(reply: object) -> Response:
    """Encode a reply, without FastAPI's second validation of what was just built."""
    return Response(msgspec.json.encode(reply), media_type="application/json")


def router_for(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], route_class=StrictJsonRoute)
