"""Caches of ranked pools. A key holds all that its pool depends on, so nothing is ever invalidated."""

import logging
import time
import zlib
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol

import numpy as np
from cachetools import TTLCache
from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from kgrec.errors import InvalidInput
from kgrec.ranking.lists.model import Pool
from kgrec.rules.scored import Scored
from kgrec.settings import Settings

LOCAL_POOLS = 50_000
TIMEOUT_SECONDS = 0.05
FAILURES_TO_PAUSE, PAUSE_SECONDS = 3, 5.0

log = logging.getLogger(__name__)


class Cache(Protocol):
    async def get(self, keys: Sequence[str]) -> list[Pool | None]: ...

    async def put(self, pools: dict[str, Pool]) -> None: ...

    async def close(self) -> None: ...


def open_cache(settings: Settings) -> Cache | None:
    if not settings.cache_ttl:
        return None
    if settings.redis_url:
        return RedisCache(settings.redis_url.get_secret_value(), settings.cache_ttl)
    return LocalCache(settings.cache_ttl)


class LocalCache:
    def __init__(self, seconds: int) -> None:
        self._pools: TTLCache[str, Pool] = TTLCache(LOCAL_POOLS, seconds)

    async def get(self, keys: Sequence[str]) -> list[Pool | None]:
        return [self._pools.get(key) for key in keys]

    async def put(self, pools: dict[str, Pool]) -> None:
        self._pools.update(pools)

    async def close(self) -> None:
        self._pools.clear()


class RedisCache:
    """Redis being down, hung or full of garbage costs speed only."""

    def __init__(self, url: str, seconds: int) -> None:
        try:
            self._redis = Redis.from_url(
                url,
                socket_timeout=TIMEOUT_SECONDS,
                socket_connect_timeout=TIMEOUT_SECONDS,
                retry=Retry(NoBackoff(), 0),
            )
        except ValueError:
            raise InvalidInput("KGREC_REDIS_URL must look like redis://host:6379/0") from None
        self._seconds, self._failures, self._paused_until = seconds, 0, 0.0

    async def get(self, keys: Sequence[str]) -> list[Pool | None]:
        values = await self._guarded(lambda: self._redis.mget(keys)) or [None] * len(keys)
        return [_unpacked(key, value) for key, value in zip(keys, values, strict=True)]

    async def put(self, pools: dict[str, Pool]) -> None:
        pipeline = self._redis.pipeline(transaction=False)
        for key, pool in pools.items():
            pipeline.set(key, _packed(key, pool), ex=self._seconds)
        await self._guarded(pipeline.execute)

    async def close(self) -> None:
        await self._redis.aclose()

    async def _guarded(self, call: Callable[[], Awaitable[Any]]) -> Any:
        if time.monotonic() < self._paused_until:
            return None
        try:
            result = await call()
        except (RedisError, OSError) as error:
            self._failures += 1
            if self._failures >= FAILURES_TO_PAUSE:
                self._paused_until = time.monotonic() + PAUSE_SECONDS
            if self._failures == FAILURES_TO_PAUSE:
                log.warning("Redis is failing, so replies are computed afresh until it is back: %s", error)
            return None
        self._failures = 0
        return result


def _packed(key: str, pool: Pool) -> bytes:
    """Four bytes each: a checksum, the number of items, their rows, their scores, and the notes."""
    rows, numbers = pool.items.rows, np.concatenate([pool.items.scores, pool.notes])
    body = len(rows).to_bytes(4) + rows.astype("<i4").tobytes() + numbers.astype("<f4").tobytes()
    return _seal(key, body) + body


def _unpacked(key: str, value: bytes | None) -> Pool | None:
    if value is None or value[:4] != _seal(key, body := bytearray(value[4:])):
        return None
    count = int.from_bytes(body[:4])
    rows, numbers = np.frombuffer(body, "<i4", count, 4), np.frombuffer(body, "<f4", -1, 4 + 4 * count)
    return Pool(Scored(rows, numbers[:count]), numbers[count:])


def _seal(key: str, body: bytes | bytearray) -> bytes:
    return zlib.crc32(body, zlib.crc32(key.encode())).to_bytes(4)
