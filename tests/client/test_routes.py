import asyncio
import re
import runpy
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args, get_type_hints

import pytest
from pydantic import TypeAdapter
from support.world import genre_of

from kgrec import ApiError, AsyncClient, Client


def reply_type(name):
    return TypeAdapter(get_args(get_type_hints(getattr(Client, name))["return"])[0])


class Checked:
    """Calls a client, holds each reply to its declared type, and notes which route each method used."""

    def __init__(self, client, wait):
        self.client, self.wait, self.used = client, wait, {}

    def __getattr__(self, name):
        def method(*arguments, **options):
            described = getattr(Client, name).__wrapped__(None, *arguments, **options)
            self.used[name] = described[0] if isinstance(described, list) else described
            reply = self.wait(getattr(self.client, name)(*arguments, **options))
            reply_type(name).validate_python(reply, extra="forbid")
            return reply

        return method


@pytest.fixture(params=["blocking", "asyncio"])
def either(request, client, client_server):
    if request.param == "blocking":
        yield Checked(client, lambda reply: reply)
        return
    with asyncio.Runner() as runner:
        awaiting = AsyncClient(client_server.url, client_server.keys.admin, timeout=60)
        yield Checked(awaiting, runner.run)
        runner.run(awaiting.aclose())


def use_lists(c):
    def genres(reply):
        return {genre_of(item["item_id"]) for item in reply["items"]}

    assert genres(c.recommend_for_user("u2", k=3, explain=True, fields=["*"], filter=None)) == {"western"}
    assert genres(c.recommend(history=["drama-1", {"item_id": "drama-2", "rating": 5}], k=3)) == {"drama"}
    batch = c.recommend_batch([{"user_id": "u1", "k": 2}, {"user_id": "u5", "k": 2}], distinct=True)
    assert list(map(genres, batch["results"])) == [{"musical"}, {"anime"}]
    assert genres(c.similar_items("anime-1", k=3, exclude=["anime-2", "anime-3"])) == {"anime"}
    assert len(c.similar_users("u1", k=4)["users"]) == 4
    assert len(c.item_audience("anime-1", k=4)["users"]) == 4
    assert genres(c.recommend_for_user("u2", basket=["anime-1", "anime-2"], k=3)) == {"anime"}
    assert genres(c.recommend_for_user("u2", q="drama", model="trending", k=3)) == {"drama"}
    assert c.user_interests("u2", attribute="genres")["interests"][0]["value"] == "western"
    assert c.predict_rating("western-29", user_id="u2", explain=True)["rating"] > 3
    assert len(c.predict_ratings([{"item_id": "drama-1"}] * 2, user_id="u2")["predictions"]) == 2
    assert c.item_neighbourhood("drama-1")["edges"] and c.find_paths("drama-1", history=["drama-4"])["edges"]


def use_records(c, name):
    assert c.put_item(name, title="New", metadata={"a": 1})["title"] == "New"
    assert c.put_items([{"item_id": name, "title": "Newer"}]) == {"saved": 1}
    assert c.patch_items([{"item_id": name, "available": False}]) == {"saved": 1}
    assert c.search_items(ids=[name, "absent"])["items"] == [
        {"item_id": name, "title": "Newer", "available": False}
    ]
    assert c.add_triples([{"head": name, "relation": "by", "tail": "someone"}])["stored"] == 1
    assert c.put_user(name, attributes={"club": "drama"})["user_id"] == name
    event = {"user_id": f"{name}2", "item_id": name, "timestamp": datetime(1990, 1, 1, tzinfo=UTC)}
    assert c.add_interactions(event, event) == {"stored": 2, "duplicates": 0}
    assert c.merge_users(name, from_user_id=f"{name}2")["moved"] == 2
    assert c.get_user(name)["events"] == c.get_item(name)["events"] == 2
    assert [e["timestamp"] for e in c.list_interactions(name, limit=1)["interactions"]] == [631_152_000]
    assert c.delete_interactions(name, item_id=name) == {"deleted": 2}
    assert c.delete_user(name) is c.delete_item(name) is None


def use_administration(c, file):
    file.write_text("user_id,item_id\n1,2\n")
    request = c.import_files(file, dry_run=True)["request"]
    assert (request["files"], request["options"]["dry_run"]) == ([file.name], True)
    job = c.retrain(seed=7)
    assert c.list_jobs(limit=1)["jobs"] == [c.get_job(job["id"])] == [job]
    assert c.cancel_job(job["id"])["state"] == "cancelled"
    assert c.activate_model(1) == c.list_models()
    assert c.list_sources() == {"sources": []}
    assert c.get_overview()["model_version"] == c.readiness()["model_version"] == "1"
    assert (c.get_caller()["role"], c.health()["status"]) == ("admin", "ok")
    assert c.get_traffic()["lists"] > 0 and "kgrec_lists_total" in c.prometheus_metrics()


def test_every_operation_has_a_method_that_works_and_returns_its_declared_type(
    either, client_server, tmp_path
):
    use_lists(either)
    use_records(either, f"a/b?c=%41 é#{type(either.client).__name__}")
    use_administration(either, tmp_path / "log.csv")
    for name, (method, path, _) in client_server.operations.items():
        call = either.used[name]
        assert call.method == method and re.fullmatch(re.sub(r"{\w+}", "[^/]+", path), call.path), name


def test_the_argument_types_are_written_from_the_schema():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts/client_inputs.py"))
    assert script["TARGET"].read_text() == script["source"](), "Run: python scripts/client_inputs.py"


def test_the_documents_example_replies_have_the_real_shape(client_server):
    for name, (_, _, operation) in client_server.operations.items():
        assert re.fullmatch(r"[a-z]+(_[a-z]+){0,2}", name)
        success = operation["responses"][min(operation["responses"])]
        if content := success.get("content", {}).get("application/json"):
            declared = reply_type("predict_rating" if name == "predict_ratings" else name)
            declared.validate_python(content["example"], extra="forbid")


@pytest.mark.parametrize("user_id", [".", "..", "u1/interactions"])
def test_an_id_cannot_lead_to_another_route(client, user_id):
    assert client.recommend_for_user(user_id)["user_id"] == user_id


def test_an_empty_argument_never_comes_to_mean_everything(client):
    with pytest.raises(ApiError, match="item_id") as refusal:
        client.delete_interactions("u1", item_id=None)
    assert refusal.value.status == 422 and refusal.value.request_id
    assert client.get_user("u1")["events"] == 11
    with pytest.raises(ValueError, match="candidates"):
        client.recommend_for_user("u1", candidates=[])
    assert client.recommend(user_id="u1", candidates=[])["items"] == []


def test_an_id_with_a_comma_stays_one_id_in_a_url(client):
    assert client.recommend_for_user("nobody", candidates=["drama-1,drama-2"])["items"] == []
    assert client.similar_items("drama-3", candidates=["drama-1"], exclude=["drama-1,drama-2"])["items"]


def test_importing_the_client_loads_nothing_heavy():
    code = "import sys, kgrec; assert 'httpx' not in sys.modules; kgrec.AsyncClient; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "httpx" in loaded
    assert not loaded & {
        "torch",
        "faiss",
        "numba",
        "numpy",
        "narwhals",
        "fastapi",
        "sqlalchemy",
        "kgrec.service",
    }
