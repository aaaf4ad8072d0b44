import httpx2
import pytest
from playwright.sync_api import expect
from support.service import served

from kgrec.service.dashboard.traffic import quantile
from kgrec.settings import Settings


@pytest.fixture(scope="module")
def two_workers(tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("empty"))
    with served(settings, "--no-worker", "--no-auth", "--workers", 2) as api:
        yield api


def test_with_no_data_the_pages_say_how_to_import_some(page, two_workers):
    for name in ("overview", "try"):
        page.goto(str(two_workers.client.base_url.join(f"/?{name}#/{name}")))
        expect(page.card("There is no data yet")).to_contain_text("kgrec import interactions.csv")
    # A server with no keys refuses other sites' pages, and must not take its own for one.
    page.goto(str(two_workers.client.base_url.join("/#/user?id=ana")))
    expect(page.get_by_text("Nobody has this id")).to_be_visible()
    two_workers.act("bo", "alien")
    page.get_by_role("link", name="Try it").click()
    expect(page.card("Recommendations").get_by_role("link")).to_have_text(["alien"])


def test_a_page_on_another_origin_cannot_write_to_a_keyless_server(page, two_workers, shop_server):
    """A browser sends this request without asking first, although the page may not read the reply."""
    send = """([url, user_id]) =>
        fetch(url, {method: "POST", mode: "no-cors", body: JSON.stringify({user_id, item_id: "alien"})})"""
    url = str(two_workers.client.base_url.join("/interactions"))
    for origin, user_id, status in ((shop_server, "foreign", 404), (two_workers, "own", 200)):
        page.goto(str(origin.client.base_url.join("/healthz")))
        page.evaluate(send, [url, user_id])
        two_workers.get(f"/users/{user_id}", status=status)
    two_workers.call("DELETE", "/users/own", status=204)  # the other tests expect no data


def test_traffic_adds_up_over_workers_and_leaves_out_polling(two_workers):
    before = two_workers.get("/overview/traffic")
    # Each request has its own connection, so that they spread over the workers.
    with httpx2.Client(base_url=two_workers.client.base_url, headers={"Connection": "close"}) as client:
        for path in ["/users/x/recommendations"] * 40 + [
            "/items/absent",
            "/healthz",
            "/",
            "/dashboard/main.js",
        ]:
            client.get(path)
        for now in (client.get("/overview/traffic").json() for _ in range(10)):
            assert [now[name] - before[name] for name in ("requests", "lists", "fallback_lists")] == [
                41,
                40,
                40,
            ]
            assert (now["server"], now["server_errors"]) == (before["server"], 0)


def test_cache_hits_and_fallbacks_are_counted(shop_server):
    before = shop_server.get("/overview/traffic")
    for user_id in ("u250", "u250", "u250", "stranger"):
        shop_server.reply(user_id)
    now = shop_server.get("/overview/traffic")
    names = ("cache_hits", "cache_misses", "lists", "fallback_lists")
    assert [now[name] - before[name] for name in names] == [2, 1, 4, 1]


def test_a_quantile_is_interpolated_inside_its_bucket():
    within = {0.01: 20, 0.05: 20, 0.1: 80, 1: 90, float("inf"): 100}
    # The 50th of 100 is halfway through the 60 that took from 0.05 to 0.1 s.
    assert [quantile(within, share) for share in (0.1, 0.5, 0.99)] == pytest.approx([0.005, 0.075, 1])


def test_coverage_counts_items_with_an_attribute_or_a_triple(empty_api):
    described = [{"item_id": name, "attributes": {"colour": "red"}} for name in ("red", "deleted")]
    empty_api.post("/items", [*described, {"item_id": "bare", "metadata": {"price": 1}}, {"item_id": "head"}])
    empty_api.act("ana", "tail", "only an event")
    empty_api.post(
        "/triples", [{"head": head, "relation": "r", "tail": "tail"} for head in ("head", "thing")]
    )
    empty_api.call("DELETE", "/items/deleted", status=204)
    assert empty_api.get("/overview") == {
        "events": 2,
        "users": 1,
        "items": 5,
        "triples": 2,
        "items_in_graph": 3,
        "model_version": None,
        "model_age_seconds": None,
    }
