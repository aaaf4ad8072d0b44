"""Waits on the database for a limited time, without piling up calls on one that hangs."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from kgrec.errors import Unavailable

LATE = "The database is unavailable: it has not answered in time"


async def within[R](seconds: float, work: Awaitable[R]) -> R:
    """Cancel work that is late, without waiting for its end: a thread that hangs would put that off."""
    call = asyncio.ensure_future(work)
    try:
        return await _result_within(seconds, call)
    finally:
        call.cancel()


class Deadline:
    """A call that is given up on runs to its end, and until then others fail at once."""

    def __init__(self) -> None:
        self._call: asyncio.Future[Any] | None = None

    async def within[R](self, seconds: float, start: Callable[[], Awaitable[R]]) -> R:
        if self._call and not self._call.done():
            raise Unavailable(LATE)
        call = self._call = asyncio.ensure_future(start())
        return await _result_within(seconds, call)


async def _result_within[R](seconds: float, call: asyncio.Future[R]) -> R:
    await asyncio.wait([call], timeout=seconds)
    if call.done():
        return call.result()
    call.add_done_callback(lambda late: late.cancelled() or late.exception())  # nobody else will look
    raise Unavailable(LATE)
