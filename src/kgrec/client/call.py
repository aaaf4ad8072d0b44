"""Describes one call to the API, apart from how it is sent: its requests and its result."""

import re
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, Protocol, Self, cast, overload
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from kgrec.errors import KgrecError, Unavailable, first_problem
from kgrec.files.frame_records import plain
from kgrec.schema import limits

Outcome = httpx.Response | httpx.RequestError
RECORD_NUMBER = re.compile(r"^(pairs\.)?(\d+)(?=[.:])")  # at the start of a refusal


class ApiError(KgrecError):
    """The call was refused, or the server failed."""

    def __init__(self, status: int, detail: str, request_id: str | None) -> None:
        super().__init__(status, detail, request_id)
        self.status, self.detail, self.request_id = status, detail, request_id

    def __str__(self) -> str:
        return f"{self.detail} (HTTP {self.status})"


def segment(value: str | int) -> str:
    """Spell an id for a path. Dots are escaped too, or the id `..` would lead to another route."""
    return quote(str(plain(value)), safe="").replace(".", "%2E")


@dataclass(frozen=True)
class Call[R]:
    method: str
    path: str
    query: Mapping[str, Any] = field(default_factory=dict)
    body: object = None
    files: Sequence[Path] = ()
    repeatable: bool = True  # arriving twice does what arriving once does
    records: Sequence[bytes] | None = None  # as JSON; they fill the empty list that ends the body
    first_record: int = 0  # of a part, in the whole call

    def carrying(self, records: Iterable[object], record: type[BaseModel]) -> list[Self]:
        """Return as many requests as these records need."""
        encoded, starts, size = list(map(to_json, records)), [0], 0
        room = limits.BODY_BYTES - len(self._content())
        for number, text in enumerate(encoded):
            size += len(text) + 1
            if number - starts[-1] == limits.LIST_LENGTH or (size > room and number):
                starts.append(number)
                size = len(text) + 1
        # The server would find a bad record only after it had stored the parts before it.
        for number, text in enumerate(encoded if len(starts) > 1 else ()):
            try:
                record.model_validate_json(text)
            except ValidationError as error:
                raise ApiError(422, f"{number}.{first_problem(error)}", None) from None
        ends = [*starts[1:], len(encoded)]
        return [
            replace(self, records=encoded[start:end], first_record=start)
            for start, end in zip(starts, ends, strict=True)
        ]

    @contextmanager
    def arguments(self) -> Iterator[dict[str, Any]]:
        """Yield the arguments of httpx's `request`."""
        query = {name: plain(value) for name, value in self.query.items()}
        given: dict[str, Any] = {"method": self.method, "url": self.path, "params": query}
        with ExitStack() as stack:
            if self.files:
                given["files"] = [("file", (p.name, stack.enter_context(p.open("rb")))) for p in self.files]
                given["data"] = {"options": self._content().decode()}
            elif self.body is not None:
                given |= {"content": self._content(), "headers": {"Content-Type": "application/json"}}
            yield given

    def result(self, outcome: Outcome) -> R:
        if not isinstance(outcome, httpx.Response):
            raise Unavailable(
                f"kgrec did not answer: {type(outcome).__name__} {outcome}".strip()
            ) from outcome
        is_json = outcome.headers.get("Content-Type", "").startswith("application/json")
        content = (outcome.json() if is_json else outcome.text) if outcome.content else None
        if not outcome.is_success:  # a proxy's error has no detail
            detail = content.get("detail") if isinstance(content, dict) else None
            request_id = outcome.headers.get("X-Request-ID")
            detail = RECORD_NUMBER.sub(
                lambda found: f"{found[1] or ''}{int(found[2]) + self.first_record}",
                str(detail or outcome.reason_phrase),
            )
            raise ApiError(outcome.status_code, detail, request_id)
        return cast(R, content)

    def _content(self) -> bytes:
        content = to_json(plain(self.body))
        if self.records is None:
            return content
        before, _, after = content.rpartition(b"[]")
        return b"%s[%s]%s" % (before, b",".join(self.records), after)


def joined[R](replies: Sequence[R]) -> R:
    """Make one reply of those to a call's parts: counts add up, and lists follow each other."""
    whole: Any = replies[0]
    for reply in replies[1:]:
        for name, value in cast(dict[str, Any], reply).items():
            whole[name] = whole[name] + value if type(value) in (int, list) else value
    return whole


type Parts[R] = Sequence[Call[R]]


class Blocking(Protocol):
    def send[R](self, *parts: Call[R]) -> R: ...

    def close(self) -> None: ...


class Awaiting(Protocol):
    async def send[R](self, *parts: Call[R]) -> R: ...

    async def aclose(self) -> None: ...


class route[**P, R]:
    """Makes a method that describes a call into one that sends it, typed for each kind of client."""

    def __init__(self, describe: Callable[Concatenate[Any, P], Call[R] | Parts[R]]) -> None:
        self.describe = describe

    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, R]: ...

    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, R]]: ...

    def __get__(self, client: Any, owner: type) -> Any:
        @wraps(self.describe)
        def method(client: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
            call = self.describe(client, *args, **kwargs)
            return client.send(call) if isinstance(call, Call) else client.send(*call)

        return method.__get__(client, owner)
