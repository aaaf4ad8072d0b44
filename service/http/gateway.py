"""Gives each request an id, checks its key and the limits, and records how it went."""

import asyncio
import random
import re
import sys
import time
from contextlib import suppress
from http import HTTPMethod
from itertools import batched

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kgrec import logs
from kgrec.schema import limits
from kgrec.service import metrics
from kgrec.store import audit

from .access import Access
from .errors import reply_for

USABLE_ID = re.compile(rb"[\w.-]{1,64}")
UPLOAD_PATH = "/admin/import"
PROBES = ("/healthz", "/readyz", "/metrics")
METHODS = frozenset(HTTPMethod.__members__)
LINES_AT_ONCE = 16  # a pipe keeps a write of up to 4 KB whole, so workers' lines cannot mix


class Gateway:
    def __init__(self, app: ASGIApp, access: Access, access_log: bool) -> None:
        self._app, self._access, self._access_log = app, access, access_log
        self._in_flight = 0
        self._unwritten: list[str] = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, headers, status = time.perf_counter(), dict(scope["headers"]), None
        given_id = headers.get(b"x-request-id", b"")
        own_id = given_id.decode() if USABLE_ID.fullmatch(given_id) else random.randbytes(8).hex()
        logs.request_id.set(own_id)

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                # Now rather than afterwards, so that whoever has a reply finds it counted.
                self._record(scope, status := message["status"], time.perf_counter() - start)
                message["headers"] += [
                    (b"x-request-id", own_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        # Routes match the path as sent, so that the id `bob%2Finteractions` is no path to bob's history.
        path = scope["path"] = scope["raw_path"].decode("latin-1")
        self._in_flight += 1
        try:
            scope["role"] = self._access.role_for(path, headers)
            if self._in_flight > limits.REQUESTS_IN_FLIGHT and path not in PROBES:
                raise HTTPException(503, "Too many requests are in progress.", {"Retry-After": "1"})
            if scope["method"] != "GET":
                audit.role.set(scope["role"])
                receive = _limited(scope, headers, receive)
            await self._app(scope, receive, send_marked)
        except Exception as error:
            if status is not None:  # too late to answer, so the server logs it and hangs up
                raise
            await reply_for(error)(scope, receive, send_marked)
        finally:
            self._in_flight -= 1
            if status is None:
                self._record(scope, 499, time.perf_counter() - start)
        return None

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern, because its path holds users' ids.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in METHODS else "other"
        metrics.latency_of(method, route, status).observe(seconds)
        if self._access_log and route not in PROBES:
            if not self._unwritten:
                asyncio.get_running_loop().call_soon(self._write_log)
            ms = round(seconds * 1000, 2)
            self._unwritten.append(
                logs.info_line("request", method=method, route=route, status=status, ms=ms)
            )

    def _write_log(self) -> None:
        """Requests that were ranked together end in one turn of the event loop, and share a system call."""
        lines, self._unwritten = self._unwritten, []
        with suppress(OSError):  # such as a full disk
            for some in batched(lines, LINES_AT_ONCE, strict=False):
                sys.stderr.write("".join(some))


def _limited(scope: Scope, headers: dict[bytes, bytes], receive: Receive) -> Receive:
    is_upload = scope["path"] == UPLOAD_PATH
    limit, received = limits.UPLOAD_BYTES if is_upload else limits.BODY_BYTES, 0
    if int(headers.get(b"content-length", 0)) > limit:
        raise _too_large(limit)
    if not is_upload:  # every other body is JSON, whatever `curl -d` calls it
        scope["headers"] = list((headers | {b"content-type": b"application/json"}).items())

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise _too_large(limit)
        return message

    return counting


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"body: is larger than the limit of {limit >> 20} MB")
