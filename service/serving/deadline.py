"""Waits on the database for a limited time, without piling up calls on one that hangs."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from kgrec.errors import Unavailable


class Deadline:
    """A call that is given up on runs to its end, and until then others fail at once."""

    def __init__(self) -> None:
        self._call: asyncio.Future[Any] | None = None

    async def within[R](self, seconds: float, start: Callable[[], Awaitable[R]]) -> R:
        if self._call is None or self._call.done():
            call = self._call = asyncio.ensure_future(start())
            await asyncio.wait([call], timeout=seconds)
            if call.done():
                return call.result()
            call.add_done_callback(lambda late: late.cancelled() or late.exception())  # nobody else will look
        raise Unavailable("The database is unavailable: it has not answered in time")
