"""Caches of ranked pools. A key holds all that its pool depends on, so nothing is ever invalidated."""

import asyncio
import logging
import math
import time
import zlib
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol

import numpy as np
from cachetools import TTLCache
from redis.asyncio import Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ClusterCrossSlotError, MovedError, RedisClusterException, RedisError

from kgrec.errors import InvalidInput
from kgrec.ranking.lists.model import Pool
from kgrec.rules.scored import Scored
from kgrec.settings import Settings

LOCAL_POOLS = 50_000
WAIT_SECONDS = 0.05  # after which a request goes on without Redis
TIMEOUT_SECONDS = 2.0  # for which its call goes on, since a new connection's handshakes take longer
SLOW_CALLS, LOG_SECONDS = 10, 60.0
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
        self._url, self._seconds = url, seconds
        try:
            self._redis: Redis | RedisCluster = self._client(Redis)
        except ValueError:
            raise InvalidInput("KGREC_REDIS_URL must look like redis://host:6379/0") from None
        self._late: set[asyncio.Task[Any]] = set()
        self._failures, self._paused_until, self._logged_at = 0, 0.0, -math.inf
        self._waits_in_vain = 0

    async def get(self, keys: Sequence[str]) -> list[Pool | None]:
        def mget() -> Awaitable[Any]:
            redis = self._redis
            return redis.mget_nonatomic(keys) if isinstance(redis, RedisCluster) else redis.mget(keys)

        values = await self._guarded(mget) or [None] * len(keys)
        return [_unpacked(key, value) for key, value in zip(keys, values, strict=True)]

    async def put(self, pools: dict[str, Pool]) -> None:
        def set_all() -> Awaitable[Any]:
            pipeline = self._redis.pipeline(transaction=False)
            for key, pool in pools.items():
                pipeline.set(key, _packed(key, pool), ex=self._seconds)
            return pipeline.execute()

        await self._guarded(set_all)

    async def close(self) -> None:
        for call in self._late:
            call.cancel()
        await self._redis.aclose()

    def _client(self, kind: type[Redis] | type[RedisCluster]) -> Redis | RedisCluster:
        timeouts: dict[str, Any] = dict.fromkeys(
            ("socket_timeout", "socket_connect_timeout"), TIMEOUT_SECONDS
        )
        return kind.from_url(self._url, retry=Retry(NoBackoff(), 0), **timeouts)

    async def _guarded(self, start: Callable[[], Awaitable[Any]]) -> Any:
        """Return the call's result, or None if it fails or is late. While one is late, no other starts."""
        if self._late or time.monotonic() < self._paused_until:
            return None
        call = asyncio.create_task(self._call(start))
        await asyncio.wait([call], timeout=WAIT_SECONDS)
        if call.done():
            self._waits_in_vain = 0
            return call.result()
        self._late.add(call)
        call.add_done_callback(self._late.discard)
        self._waits_in_vain += 1
        if self._waits_in_vain >= SLOW_CALLS:
            self._complain(f"it takes over {WAIT_SECONDS * 1000:g} ms to answer")
        return None

    async def _call(self, start: Callable[[], Awaitable[Any]]) -> Any:
        asked = self._redis
        try:
            try:
                result = await start()
            except MovedError, ClusterCrossSlotError:  # which is how a node says that it is one of a cluster
                if self._redis is asked and isinstance(asked, Redis):
                    self._redis = self._client(RedisCluster)
                    await asked.aclose()
                result = await start()
        except (RedisError, RedisClusterException, OSError) as error:
            self._failures += 1
            if self._failures >= FAILURES_TO_PAUSE:
                self._paused_until = time.monotonic() + PAUSE_SECONDS
            self._complain(str(error).rpartition("caused error: ")[2])  # a pipeline's quotes its command
            return None
        self._failures = 0
        return result

    def _complain(self, cause: str) -> None:
        if time.monotonic() - self._logged_at > LOG_SECONDS:
            self._logged_at = time.monotonic()
            log.warning("Redis is failing, so replies are computed afresh: %s", cause)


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
