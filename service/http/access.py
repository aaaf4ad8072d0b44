"""Decides who may call what. A route needs a key unless it is listed here."""

from hmac import compare_digest

from starlette.exceptions import HTTPException

from kgrec.schema.replies import Role
from kgrec.store.keys import Keys

PUBLIC = frozenset({"/", "/healthz", "/readyz", "/metrics", "/docs", "/openapi.json"})
DOCS_ASSETS, DASHBOARD_ASSETS = "/docs/assets", "/dashboard"
ASSETS = (DOCS_ASSETS + "/", DASHBOARD_ASSETS + "/")
LOOPBACK = (b"localhost", b"127.0.0.1", b"[::1]")
HOW = 'Send a key from `kgrec keys`, as in: curl -H "Authorization: Bearer $(kgrec keys api)"'


class Access:
    def __init__(self, keys: Keys, keyless: bool) -> None:
        self._api, self._admin, self._keyless = keys.api.encode(), keys.admin.encode(), keyless

    def role_for(self, path: str, headers: dict[bytes, bytes]) -> Role | None:
        """Return None for a public path. Raise 401 or 403 if the caller may not use the path."""
        if self._keyless:
            _refuse_other_sites(headers)
        if path in PUBLIC or path.startswith(ASSETS):
            return None
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        key = key.strip() if scheme.lower() == b"bearer" else b""
        if compare_digest(key, self._admin):
            return "admin"
        is_api = compare_digest(key, self._api)
        if not is_api and (not self._keyless or path.startswith("/admin")):
            how = HOW.replace("keys api", "keys admin") if path.startswith("/admin") else HOW
            raise HTTPException(
                401,
                f"{'That key is wrong.' if key else 'A key is needed.'} {how}",
                {"WWW-Authenticate": "Bearer"},
            )
        if path.startswith("/admin"):
            raise admin_only()
        return "api"


def admin_only() -> HTTPException:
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
