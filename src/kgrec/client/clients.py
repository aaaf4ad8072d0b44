"""Sends calls, blocking or with asyncio, and tries them again where that is safe."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import httpx
from tenacity import AsyncRetrying, RetryCallState, Retrying, retry_if_result, stop_after_attempt

from kgrec.errors import KgrecError

from .call import Call, Outcome, joined
from .routes import AdminRoutes, CatalogueRoutes, InteractionRoutes, ListRoutes, StatusRoutes

NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
PASSING_STATUSES = (429, 502, 503, 504)
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 5.0


class _Connected[Http: (httpx.Client, httpx.AsyncClient)](
    ListRoutes, InteractionRoutes, CatalogueRoutes, AdminRoutes, StatusRoutes
):
    _http_type: type[Http]

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        key: str | None = None,
        *,
        timeout: float = 10,
        retries: int = 3,
    ) -> None:
        """`timeout` is the seconds that an attempt waits to connect, to send, or for more of the reply."""
        headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        self._http: Http = self._http_type(base_url=url, headers=headers, timeout=timeout)
        self._retries = retries


class Client(_Connected[httpx.Client]):
    """Calls a kgrec server. Threads can share one."""

    _http_type = httpx.Client

    def send[R](self, *parts: Call[R]) -> R:
        replies = []
        for call in parts:
            with _noting_progress(call):
                replies.append(call.result(Retrying(**_policy(call, self._retries))(self._attempt, call)))
        return joined(replies)

    def _attempt(self, call: Call[Any]) -> Outcome:
        try:
            with call.arguments() as arguments:
                return self._http.request(**arguments)
        except httpx.RequestError as error:
            return error

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class AsyncClient(_Connected[httpx.AsyncClient]):
    """Has the same methods as `Client`, to be awaited."""

    _http_type = httpx.AsyncClient

    async def send[R](self, *parts: Call[R]) -> R:
        replies = []
        for call in parts:
            with _noting_progress(call):
                outcome: Outcome = await AsyncRetrying(**_policy(call, self._retries))(self._attempt, call)
                replies.append(call.result(outcome))
        return joined(replies)

    async def _attempt(self, call: Call[Any]) -> Outcome:
        try:
            with call.arguments() as arguments:
                return await self._http.request(**arguments)
        except httpx.RequestError as error:
            return error

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.aclose()


@contextmanager
def _noting_progress(call: Call[Any]) -> Iterator[None]:
    try:
        yield
    except KgrecError as error:
        if call.first_record:
            error.add_note(f"The first {call.first_record} records were accepted.")
        raise


def _policy(call: Call[Any], retries: int) -> dict[str, Any]:
    """Return tenacity's arguments, for attempts that return their outcome. The last outcome is the result."""

    def is_worth_repeating(outcome: Outcome) -> bool:
        if isinstance(outcome, httpx.Response):
            return call.repeatable and outcome.status_code in PASSING_STATUSES
        return call.repeatable or isinstance(outcome, NEVER_SENT)

    return {
        "retry": retry_if_result(is_worth_repeating),
        "stop": stop_after_attempt(retries + 1),
        "wait": _pause,
        "retry_error_callback": _outcome,
    }


def _outcome(state: RetryCallState) -> Outcome:
    assert state.outcome
    return state.outcome.result()


def _pause(state: RetryCallState) -> float:
    outcome = _outcome(state)
    asked = outcome.headers.get("Retry-After", "") if isinstance(outcome, httpx.Response) else ""
    pause = float(asked) if asked.isdecimal() else FIRST_PAUSE_SECONDS * 2 ** (state.attempt_number - 1)
    return min(pause * random.uniform(1, 1.5), LONGEST_PAUSE_SECONDS)
