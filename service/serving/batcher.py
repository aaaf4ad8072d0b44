"""Lets concurrent requests share one round trip."""

import asyncio
import contextvars
import time
from collections.abc import Awaitable, Callable, Sequence

TURNS_TO_JOIN = 4  # of the event loop, to send a reply, and to read and start the next request


class Batcher[T, R]:
    """Runs one batch at a time. Whatever is submitted joins a batch that starts after it arrived."""

    def __init__(self, run: Callable[[list[T]], Awaitable[Sequence[R]]], gather_seconds: float = 0) -> None:
        """Under load, and for up to `gather_seconds`, a batch does not start while more keep joining it."""
        self._run, self._gather_seconds = run, gather_seconds
        self._waiting: list[tuple[T, asyncio.Future[R]]] = []
        self._draining: asyncio.Task[None] | None = None
        self._was_shared = False

    def submit(self, item: T) -> asyncio.Future[R]:
        loop = asyncio.get_running_loop()
        self._waiting.append((item, future := loop.create_future()))
        if self._draining is None:
            self._draining = loop.create_task(
                self._drain(), context=contextvars.Context()
            )  # of no one request
        return future

    async def _drain(self) -> None:
        try:
            while self._waiting:
                if self._gather_seconds and (self._was_shared or len(self._waiting) > 1):
                    await self._gather()
                batch, self._waiting = self._waiting, []
                self._was_shared = len(batch) > 1
                try:
                    results = await self._run([item for item, _ in batch])
                except Exception as error:
                    for _, future in batch:
                        if not future.done():
                            future.set_exception(error)
                else:
                    for (_, future), result in zip(batch, results, strict=True):
                        if not future.done():
                            future.set_result(result)
        finally:
            self._draining = None

    async def _gather(self) -> None:
        until, count = time.monotonic() + self._gather_seconds, 0
        while count < len(self._waiting) and time.monotonic() < until:
            count = len(self._waiting)
            for _ in range(TURNS_TO_JOIN):
                await asyncio.sleep(0)
