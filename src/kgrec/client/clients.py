"""The two ways to send a call: blocking, and with asyncio."""

from typing import Any, Self

import httpx
from tenacity import AsyncRetrying, Retrying

from .call import Call, Outcome
from .retries import policy
from .routes import AdminRoutes, CatalogueRoutes, InteractionRoutes, ListRoutes, StatusRoutes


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

    def send[R](self, call: Call[R], /) -> R:
        return call.result(Retrying(**policy(call, self._retries))(self._attempt, call))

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
    """The same methods as `Client`, to be awaited."""

    _http_type = httpx.AsyncClient

    async def send[R](self, call: Call[R], /) -> R:
        return call.result(await AsyncRetrying(**policy(call, self._retries))(self._attempt, call))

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
