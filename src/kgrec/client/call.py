"""One call to the API, apart from how it is sent: its request and its result."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

import httpx
from pydantic_core import to_json

from kgrec.errors import KgrecError, Unavailable

Outcome = httpx.Response | httpx.RequestError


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
class Call[R]:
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
