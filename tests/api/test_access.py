import json
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated

import pytest
from fastapi import Depends, HTTPException, Request
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from support.service import Api, in_process

from kgrec.service import app as assembly
from kgrec.service.http.direct import direct_router
from kgrec.service.http.inputs import PathId, as_json

PUBLIC = {"/healthz", "/readyz", "/metrics"}
BUSIEST = (
    ("GET", "/users/1/recommendations", None),
    ("POST", "/recommendations", {}),
    ("POST", "/interactions", {"user_id": 1, "item_id": 1}),
    ("GET", "/items/1/similar", None),
)


@pytest.fixture
def keyed(sqlite_settings):
    with in_process(sqlite_settings) as api:
        yield api


@pytest.fixture
def keyless(sqlite_settings):
    with in_process(sqlite_settings, keyless=True) as api:
        yield api


def statuses(api, **headers):
    """Of every documented operation."""
    paths = api.client.app.openapi()["paths"]
    assert len(paths) > 20
    return {
        (method, path): api.client.request(method, re.sub(r"{\w+}", "1", path), headers=headers).status_code
        for path, operations in paths.items()
        for method in operations
    }


def needs_admin(path):
    return path.startswith("/admin") or path in ("/users/{user_id}/similar", "/items/{item_id}/audience")


def test_every_route_has_its_access_rule(keyed):
    for headers in (
        {},
        {"Authorization": "Bearer wrong"},
        {"Authorization": "Bearer "},
        {"Authorization": keyed.keys.api},
    ):
        for (_, path), status in statuses(keyed, **headers).items():
            assert status == (200 if path in PUBLIC else 401), path
    for (_, path), status in statuses(keyed, Authorization=f"Bearer {keyed.keys.api}").items():
        assert (status == 403) == needs_admin(path) and status not in (401, 500), path
    assert not {401, 403, 500} & set(statuses(keyed, Authorization=f"bearer {keyed.keys.admin}").values())


def test_of_the_undocumented_routes_only_the_pages_are_public(keyed):
    app = keyed.client.app
    undocumented = {route.path for route in iter_route_contexts(app.routes)} - set(app.openapi()["paths"])
    public = {path for path in undocumented if keyed.client.get(path).status_code != 401}
    assert public == {"/", "/docs", "/openapi.json"}


def test_a_401_says_where_the_key_is(keyed):
    reply = keyed.client.get("/users/1/recommendations")
    assert "kgrec keys" in reply.json()["detail"] and reply.headers["WWW-Authenticate"] == "Bearer"
    assert (
        keyed.client.get("/%61dmin/models", headers={"Authorization": f"Bearer {keyed.keys.api}"}).status_code
        == 404
    )


def test_without_keys_admin_routes_still_need_theirs(keyless):
    for (_, path), status in statuses(keyless, Origin="http://localhost").items():
        assert (status in (401, 403)) == needs_admin(path), path


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "shop.example"},
        {"Host": "localhost.shop.example:80"},
        {"Origin": "http://shop.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ],
)
def test_another_sites_page_cannot_use_a_keyless_server(keyless, headers):
    assert set(statuses(keyless, **headers).values()) == {403}


def test_no_server_gives_another_site_leave_to_read_or_send(keyed, keyless):
    asking = {"Origin": "http://shop.example", "Access-Control-Request-Method": "POST"}
    for api in (keyed, keyless):
        for method, path in (("OPTIONS", "/interactions"), ("GET", "/healthz")):
            assert (
                "access-control-allow-origin" not in api.client.request(method, path, headers=asking).headers
            )


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_pages_need_no_key_and_no_network(keyed, path):
    page = keyed.client.get(path).text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) >= 2 and "://" not in page
    assert all(keyed.client.get(asset).status_code == 200 for asset in [*assets, "/openapi.json"])


def test_the_dashboards_folder_gives_out_only_its_own_files(keyed):
    for path in ("/", "/dashboard/index.html"):
        policy = keyed.client.get(path).headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
    for path in ("/dashboard/%2e%2e/files.py", "/dashboard/..%2ffiles.py", "/dashboard/%2e%2e/overview"):
        assert keyed.client.get(path).status_code == 404


def test_only_the_admin_key_is_told_of_user_ids(keyed):
    keyed.act("ana", "1")
    assert keyed.get("/caller") == {"role": "api", "example_user_ids": []}
    assert keyed.get("/caller", admin=True) == {"role": "admin", "example_user_ids": ["ana"]}


def test_a_middleware_that_is_added_sees_every_request(sqlite_settings):
    app = assembly.create_app(sqlite_settings)

    @app.middleware("http")
    async def mark(request, call_next):
        reply = await call_next(request)
        reply.headers["X-Marked"] = "yes"
        return reply

    with TestClient(app) as client:
        api = Api(client, sqlite_settings)
        replies = [api.request(*request) for request in (*BUSIEST, ("GET", "/overview"))]
        replies += [api.request("POST", "/interactions", {}), client.get("/overview")]
    assert [reply.status_code for reply in replies] == [200] * 5 + [422, 401]
    assert {reply.headers["X-Marked"] for reply in replies} == {"yes"}


async def tenant(request: Request):
    if "tenant" not in request.cookies:
        raise HTTPException(418, "No tenant.")
    return request.cookies["tenant"]


def test_a_dependency_of_the_app_guards_the_busiest_routes_too(sqlite_settings, monkeypatch):
    guarded = partial(assembly.FastAPIOffline, dependencies=[Depends(tenant)])
    monkeypatch.setattr(assembly, "FastAPIOffline", guarded)
    with in_process(sqlite_settings) as api:
        assert {api.request(*request).status_code for request in BUSIEST} == {418}
        api.client.cookies["tenant"] = "a"
        assert {api.request(*request).status_code for request in BUSIEST} == {200}


def test_a_direct_route_keeps_each_kind_of_dependency(sqlite_settings):
    app, router, included = assembly.create_app(sqlite_settings), direct_router("a"), direct_router("b")

    @router.get("/listed", dependencies=[Depends(tenant)])
    @included.get("/included")
    async def plain(request: Request):
        return as_json("a")

    @router.get("/annotated/{user_id}")
    async def annotated(user_id: PathId, request: Request, body: Annotated[str, Depends(tenant)]):
        return as_json(body)

    @router.get("/default")
    async def by_default(request: Request, name: str = Depends(tenant)):
        return as_json(name)

    app.include_router(router)
    app.include_router(included, prefix="/under", dependencies=[Depends(tenant)])
    with TestClient(app) as client:
        api = Api(client, sqlite_settings)
        for path in ("/listed", "/annotated/1", "/default", "/under/included"):
            client.cookies.clear()
            assert api.get(path, status=418) == {"detail": "No tenant."}
            client.cookies["tenant"] = "a"
            assert api.get(path) == "a"


def test_each_of_many_concurrent_requests_is_logged_once_under_its_own_id(sqlite_settings, capsys):
    with in_process(sqlite_settings) as api, ThreadPoolExecutor(40) as pool:
        replies = list(pool.map(lambda n: api.request("GET", f"/users/ana-{n}/recommendations"), range(80)))
    lines = [json.loads(line) for line in capsys.readouterr().err.splitlines()]
    assert sorted(line["request_id"] for line in lines) == sorted(r.headers["X-Request-ID"] for r in replies)
    assert {(line["route"], line["status"]) for line in lines} == {("/users/{user_id}/recommendations", 200)}
