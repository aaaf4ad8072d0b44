"""Gets each request its pool: from the cache, or from one search that concurrent requests share."""

import asyncio
import time
from importlib.metadata import version
from typing import NamedTuple, get_args

from kgrec.ranking.model import Pool
from kgrec.ranking.recommender import Prepared, Recommender, pools_for
from kgrec.rules.options import ModelName

from . import metrics
from .batcher import Batcher
from .cache import Cache

LAYOUT = 2  # of a pool, so that processes in a rolling upgrade do not misread each other's
PREFIX = f"kgrec:{version('kgrec')}:{LAYOUT}"
# Shorter work stays on the event loop, where it costs less than handing it to a thread.
INLINE_SECONDS = 0.02


class Wanted(NamedTuple):
    key: str
    request: Prepared


class Pools:
    def __init__(self, cache: Cache | None) -> None:
        self._cache = cache
        # One queue for each model, so that a slow one does not hold up the others.
        self._batchers = {name: Batcher(self._fetch) for name in get_args(ModelName)}
        self._seconds_each: dict[str, float] = {}

    def get(self, recommender: Recommender, request: Prepared) -> "asyncio.Future[Pool | None]":
        assert recommender.live.bundle and request.query
        key = f"{PREFIX}:{recommender.live.bundle.checksum[:16]}:{request.query.key()}"
        return self._batchers[request.options.model].submit(Wanted(key, request))

    async def _fetch(self, batch: list[Wanted]) -> list[Pool | None]:
        keys = [wanted.key for wanted in batch]
        cached = await self._cache.get(keys) if self._cache else [None] * len(batch)
        missing = {key: request for (key, request), pool in zip(batch, cached, strict=True) if not pool}
        computed = await self._compute(list(missing.values())) if missing else []
        fresh = {key: pool for key, pool in zip(missing, computed, strict=True) if pool}
        if self._cache:
            metrics.CACHE_HITS.inc(len(batch) - len(missing))
            if fresh:
                metrics.CACHE_MISSES.inc(len(fresh))
                await self._cache.put(fresh)
        return [pool or fresh[key] for key, pool in zip(keys, cached, strict=True)]

    async def _compute(self, requests: list[Prepared]) -> list[Pool | None]:
        model = requests[0].options.model

        def timed() -> list[Pool | None]:
            start = time.thread_time()
            pools = pools_for(requests)
            self._seconds_each[model] = (time.thread_time() - start) / len(requests)
            return pools

        is_short = self._seconds_each.get(model, INLINE_SECONDS) * len(requests) < INLINE_SECONDS
        return timed() if is_short else await asyncio.to_thread(timed)
