"""Decides who may call what. A route needs a key unless it is listed here."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from hmac import compare_digest

from starlette.exceptions import HTTPException

from kgrec.errors import Unavailable
from kgrec.schema.replies import Role
from kgrec.store.keys import Accepted

PUBLIC = frozenset({"/", "/healthz", "/readyz", "/metrics", "/docs", "/openapi.json"})
DOCS_ASSETS, DASHBOARD_ASSETS = "/docs/assets", "/dashboard"
ASSETS = (DOCS_ASSETS + "/", DASHBOARD_ASSETS + "/")
RELOAD_SECONDS = 1.0
LOOPBACK = (b"localhost", b"127.0.0.1", b"[::1]")
HOW = 'Send a key from `kgrec keys`, as in: curl -H "Authorization: Bearer $(kgrec keys api)"'


class Access:
    def __init__(self, load_keys: Callable[[], list[Accepted]], keyless: bool) -> None:
        self._load_keys, self._keys, self._keyless = load_keys, load_keys(), keyless

    async def follow_rotations(self) -> None:
        """Reload the keys in the background, so that no request waits for the database to learn its role."""
        while True:
            await asyncio.sleep(RELOAD_SECONDS)
            with suppress(Unavailable):
                self._keys = await asyncio.to_thread(self._load_keys)

    def role_for(self, path: str, headers: dict[bytes, bytes]) -> Role | None:
        """Return None for a public path. Raise 401 or 403 if the caller may not use the path."""
        if self._keyless:
            _refuse_other_sites(headers)
        if path in PUBLIC or path.startswith(ASSETS):
            return None
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        key = key.strip() if scheme.lower() == b"bearer" else b""
        if (role := self._role_of(key)) == "admin":
            return role
        if role is None and (not self._keyless or path.startswith("/admin")):
            how = HOW.replace("keys api", "keys admin") if path.startswith("/admin") else HOW
            raise HTTPException(
                401,
                f"{'That key is wrong.' if key else 'A key is needed.'} {how}",
                {"WWW-Authenticate": "Bearer"},
            )
        if path.startswith("/admin"):
            raise _admin_only()
        return "api"

    def _role_of(self, key: bytes) -> Role | None:
        for role, secret, until in self._keys:
            if compare_digest(key, secret) and time.time() < until:
                return role
        return None


def require_admin(role: str) -> None:
    if role != "admin":
        raise _admin_only()


def _admin_only() -> HTTPException:
    return HTTPException(403, "This needs the admin key: see `kgrec keys admin`.")


def _refuse_other_sites(headers: dict[bytes, bytes]) -> None:
    """Without keys, only this stops a web page from using a server on its visitor's machine."""
    host = headers.get(b"host", b"").lower()
    name, _, port = host.rpartition(b":")
    if (name if port.isdigit() else host) not in LOOPBACK:
        raise HTTPException(403, "Host: a server without keys answers only to localhost.")
    is_foreign_fetch = (
        headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
        and headers.get(b"sec-fetch-dest") != b"document"
    )
    if is_foreign_fetch or headers.get(b"origin", b"http://" + host).lower() != b"http://" + host:
        raise HTTPException(403, "Origin: a server without keys does not answer other sites' pages.")
