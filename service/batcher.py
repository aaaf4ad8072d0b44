"""Lets concurrent requests share one round trip."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Batcher(Generic[T, R]):
    """Runs one batch at a time. Whatever is submitted joins a batch that starts after it arrived."""

    def __init__(self, run: Callable[[list[T]], Awaitable[Sequence[R]]]) -> None:
        self._run = run
        self._waiting: list[tuple[T, asyncio.Future[R]]] = []
        self._draining: asyncio.Task[None] | None = None

    def submit(self, item: T) -> "asyncio.Future[R]":
        loop = asyncio.get_running_loop()
        self._waiting.append((item, future := loop.create_future()))
        if self._draining is None:
            self._draining = loop.create_task(
                self._drain(), context=contextvars.Context()
            )  # of no one request
        return future

    async def _drain(self) -> None:
        try:
            while batch := self._waiting:
                self._waiting = []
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
