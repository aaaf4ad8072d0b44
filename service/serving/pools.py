"""Gets each request its pool: from the cache, or from one search that concurrent requests share."""

import asyncio
import time
from functools import partial
from importlib.metadata import version
from typing import get_args

from kgrec.ranking.lists.model import Pool
from kgrec.ranking.recommender import Prepared, pools_for
from kgrec.schema.options import ModelName
from kgrec.service import metrics

from .batcher import Batcher
from .cache import Cache

LAYOUT = 3  # of a pool, so that processes in a rolling upgrade do not misread each other's
PREFIX = f"kgrec:{version('kgrec')}:{LAYOUT}:"
# Shorter work stays on the event loop, where it costs less than handing it to a thread.
INLINE_SECONDS = 0.02


class Pools:
    def __init__(self, cache: Cache | None) -> None:
        # One queue for each model, so that a slow one does not hold up the others.
        fetch = partial(self._through, cache) if cache else self._compute
        self._batchers = {name: Batcher(fetch) for name in get_args(ModelName)}
        self._seconds_each: dict[str, float] = {}

    def get(self, request: Prepared) -> asyncio.Future[Pool | None]:
        return self._batchers[request.options.model].submit(request)

    async def _through(self, cache: Cache, requests: list[Prepared]) -> list[Pool | None]:
        keys = [PREFIX + request.key() for request in requests]
        cached = await cache.get(keys)
        missing = {
            key: request for key, request, pool in zip(keys, requests, cached, strict=True) if not pool
        }
        computed = await self._compute(list(missing.values())) if missing else []
        fresh = {key: pool for key, pool in zip(missing, computed, strict=True) if pool}
        metrics.CACHE_HITS.inc(len(keys) - len(missing))
        if fresh:
            metrics.CACHE_MISSES.inc(len(fresh))
            await cache.put(fresh)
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
