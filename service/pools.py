"""Gets each request its pool: from the cache, or from one search that concurrent requests share."""

import asyncio
import time
from importlib.metadata import version
from typing import Any, NamedTuple

from kgrec.ranking.model import Model, Query
from kgrec.ranking.recommender import Prepared, Recommender
from kgrec.rules.arrangement import NOTHING, Scored

from . import metrics
from .batcher import Batcher
from .cache import Cache

PREFIX = f"kgrec:{version('kgrec')}"
# Shorter work stays on the event loop, where it costs less than handing it to a thread.
INLINE_SECONDS = 0.01


class Wanted(NamedTuple):
    key: bytes
    model: Model[Any]
    query: Query[Any]


class Pools:
    def __init__(self, cache: Cache | None) -> None:
        self._cache = cache
        self._batchers: dict[str, Batcher[Wanted, Scored]] = {}
        self._seconds_each: dict[type, float] = {}

    async def get(self, recommender: Recommender, request: Prepared) -> Scored:
        bundle = recommender.live.bundle
        if not (bundle and request.model and request.query):
            return NOTHING
        # One queue for each model, so that a slow one does not hold up the others.
        if (name := request.options.model) not in self._batchers:
            self._batchers[name] = Batcher(self._fetch)
        key = f"{PREFIX}:{bundle.checksum[:16]}:{request.query.key.hex()}".encode()
        return await self._batchers[name].submit(Wanted(key, request.model, request.query))

    async def _fetch(self, batch: list[Wanted]) -> list[Scored]:
        cached = (
            await self._cache.get([wanted.key for wanted in batch]) if self._cache else [None] * len(batch)
        )
        missing = {wanted.key: wanted for wanted, pool in zip(batch, cached, strict=True) if pool is None}
        fresh: dict[bytes, Scored] = {}
        for model in {wanted.model for wanted in missing.values()}:  # two, during a swap
            group = {key: wanted.query for key, wanted in missing.items() if wanted.model is model}
            fresh.update(zip(group, await self._compute(model, list(group.values())), strict=True))
        if self._cache:
            metrics.CACHE_HITS.inc(len(batch) - len(missing))
            metrics.CACHE_MISSES.inc(len(missing))
            if fresh:
                await self._cache.put(fresh)
        return [
            fresh[wanted.key] if pool is None else pool for wanted, pool in zip(batch, cached, strict=True)
        ]

    async def _compute(self, model: Model[Any], queries: list[Query[Any]]) -> list[Scored]:
        def timed() -> list[Scored]:
            start = time.thread_time()
            pools = model.pools(queries)
            self._seconds_each[type(model)] = (time.thread_time() - start) / len(queries)
            return pools

        is_short = self._seconds_each.get(type(model), INLINE_SECONDS) * len(queries) < INLINE_SECONDS
        return timed() if is_short else await asyncio.to_thread(timed)
