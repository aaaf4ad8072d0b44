"""One call to the API, apart from how it is sent: its request, when to repeat it, and its result."""

import random
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, cast, overload
from urllib.parse import quote

import httpx
from pydantic_core import to_json

from ..errors import KgrecError, Unavailable

P = ParamSpec("P")
R = TypeVar("R")
Outcome = httpx.Response | httpx.RequestError

NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
PASSING_STATUSES = (429, 502, 503, 504)
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 5.0


class ApiError(KgrecError):
    """The server answered with an error."""

    def __init__(self, status: int, detail: str, request_id: str | None) -> None:
        super().__init__(status, detail, request_id)
        self.status, self.detail, self.request_id = status, detail, request_id

    def __str__(self) -> str:
        return f"{self.detail} (HTTP {self.status})"


def segment(value: str | int) -> str:
    """An id in a path. Dots are escaped too, or the id `..` would lead to another route."""
    return quote(str(value), safe="").replace(".", "%2E")


@dataclass(frozen=True)
class Call(Generic[R]):
    method: str
    path: str
    query: Mapping[str, Any] = field(default_factory=dict)
    body: object = None
    files: Sequence[Path] = ()
    repeatable: bool = True  # arriving twice does what arriving once does

    @contextmanager
    def arguments(self) -> Iterator[dict[str, Any]]:
        """For httpx's `request`."""
        given: dict[str, Any] = {"method": self.method, "url": self.path, "params": self.query}
        with ExitStack() as stack:
            if self.files:
                given["files"] = [("file", (p.name, stack.enter_context(p.open("rb")))) for p in self.files]
                given["data"] = {"options": to_json(self.body).decode()}
            elif self.body is not None:
                given |= {"content": to_json(self.body), "headers": {"Content-Type": "application/json"}}
            yield given

    def pause_after(self, outcome: Outcome, attempt: int, retries: int) -> float | None:
        """Seconds until the next attempt, or None if this outcome is final."""
        asked = ""
        if isinstance(outcome, httpx.Response):
            again = self.repeatable and outcome.status_code in PASSING_STATUSES
            asked = outcome.headers.get("Retry-After", "")
        else:
            again = self.repeatable or isinstance(outcome, NEVER_SENT)
        if not again or attempt >= retries:
            return None
        pause = float(asked) if asked.isdecimal() else FIRST_PAUSE_SECONDS * 2**attempt
        return min(pause * random.uniform(1, 1.5), LONGEST_PAUSE_SECONDS)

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
            raise ApiError(outcome.status_code, str(detail or outcome.reason_phrase), request_id)
        return cast(R, content)


class Blocking(Protocol):
    def send(self, call: Call[R], /) -> R: ...

    def close(self) -> None: ...


class Awaiting(Protocol):
    async def send(self, call: Call[R], /) -> R: ...

    async def aclose(self) -> None: ...


class route(Generic[P, R]):
    """Makes a method that describes a call into one that sends it, typed for each kind of client."""

    def __init__(self, describe: Callable[Concatenate[Any, P], Call[R]]) -> None:
        self.describe = describe

    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, R]: ...

    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, R]]: ...

    def __get__(self, client: Any, owner: type) -> Any:
        @wraps(self.describe)
        def method(client: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
            return client.send(self.describe(client, *args, **kwargs))

        return method.__get__(client, owner)
