"""The two ways to send a call: blocking, and with asyncio."""

import asyncio
import time
from itertools import count
from typing import Generic, Self, TypeVar

import httpx

from .call import Call, Outcome, R
from .routes import AdminRoutes, CatalogueRoutes, InteractionRoutes, ListRoutes, StatusRoutes

Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)


class _Connected(ListRoutes, InteractionRoutes, CatalogueRoutes, AdminRoutes, StatusRoutes, Generic[Http]):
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

    def send(self, call: Call[R], /) -> R:
        attempts = count()
        while True:
            outcome = self._attempt(call)
            if (pause := call.pause_after(outcome, next(attempts), self._retries)) is None:
                return call.result(outcome)
            time.sleep(pause)

    def _attempt(self, call: Call[R]) -> Outcome:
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
    """The same methods as `Client`, to be awaited."""

    _http_type = httpx.AsyncClient

    async def send(self, call: Call[R], /) -> R:
        attempts = count()
        while True:
            outcome = await self._attempt(call)
            if (pause := call.pause_after(outcome, next(attempts), self._retries)) is None:
                return call.result(outcome)
            await asyncio.sleep(pause)

    async def _attempt(self, call: Call[R]) -> Outcome:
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
