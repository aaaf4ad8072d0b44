import json

import pytest
from support.service import in_process

from kgrec.store import changes
from kgrec.store.database import Database

GOOD = {"user_id": "ana", "item_id": "tea"}
LIST = "/users/1/recommendations"
CASES = [
    ("GET", f"{LIST}?limit=5", None, "limit: Extra inputs are not permitted; use k, offset"),
    ("GET", f"{LIST}?k=0", None, "k: Input should be greater than or equal to 1"),
    ("GET", f"{LIST}?k=1001", None, "k: Input should be less than or equal to 1000"),
    ("GET", f"{LIST}?offset=-1", None, "offset: Input should be greater"),
    ("GET", f"{LIST}?k=1&k=2", None, "k: is given twice"),
    ("GET", f"{LIST}?exlude=1", None, "exlude: Extra inputs"),
    ("GET", f"{LIST}?model=best", None, "model: Input should be 'auto'"),
    ("GET", f"{LIST}?diversity=nan", None, "diversity: Input should be"),
    ("GET", f"{LIST}?boost=genre", None, "boost.0: must be FACTOR:FILTER"),
    (
        "GET",
        f"/users/{'x' * 257}/recommendations",
        None,
        "user_id: is longer than the limit of 256 characters",
    ),
    ("GET", "/users/a%00b", None, "user_id: must not contain control characters"),
    ("GET", "/users/%FF", None, "user_id: "),
    ("GET", "/admin/jobs/99999999999999999999", None, "job_id: Input should be less"),
    ("POST", "/interactions", '{"user_id": ', "body: is not valid JSON"),
    ("POST", "/interactions", "", "body: Field required"),
    ("POST", "/interactions", '{"user_id": "\\ud800", "item_id": 1}', "body: is not valid JSON"),
    ("POST", "/interactions", "[" * 100_000, "body: is not valid JSON (recursion limit"),
    ("POST", "/interactions", GOOD | {"rating": float("nan")}, "body: is not valid JSON"),
    ("POST", "/interactions", '{"user_id": 1, "item_id": 1, "rating": 1e999}', "0.rating: Input should be"),
    ("POST", "/interactions", [GOOD, {"user_id": "bo"}], "1.item_id: Field required"),
    ("POST", "/interactions", GOOD | {"item_id": " "}, "0.item_id: must not be empty"),
    ("POST", "/interactions", GOOD | {"item_id": 1.5}, "0.item_id: must be text or a whole number"),
    ("POST", "/interactions", GOOD | {"user_id": True}, "0.user_id: must be text or a whole number"),
    ("POST", "/interactions", GOOD | {"timestamp": "01/02/2024"}, "0.timestamp: must be Unix seconds"),
    ("POST", "/interactions", GOOD | {"timestamp": 10**400}, "0.timestamp: must be Unix seconds"),
    ("POST", "/interactions", [GOOD] * 10_001, "body: List should have at most 10000 items"),
    ("POST", "/recommendations", {"history": [{"rating": 1}]}, "history.0.item_id: Field required"),
    ("POST", "/recommendations/batch", {"requests": [{"k": 1000}] * 201}, "body: the requests' k and offset"),
    ("POST", "/recommendations/batch", {"requests": [{"history": [1] * 9000}] * 23}, "requests: their lists"),
    ("PUT", "/items/tea", {"title": "a\0b"}, "title: must not contain the NUL character"),
    ("PUT", "/items/tea", {"metadata": {"a": ["\0"]}}, "metadata: must not contain the NUL character"),
    ("PUT", "/items/tea", {"attributes": {"a": {"b": 1}}}, "attributes: 'a' must be text, a number"),
    ("PUT", "/items/tea", {"metadata": {"a": "x" * 70_000}}, "metadata: is larger than the limit of 64 KB"),
    ("PUT", "/items/tea", {"item_id": "jam"}, "item_id: differs from the id in the path"),
    (
        "POST",
        "/admin/retrain",
        {"settings": {"ranking.step": 1}},
        "body: there is no setting 'ranking.step' (did you mean",
    ),
    (
        "POST",
        "/admin/retrain",
        {"settings": {"ranking.steps": 0}},
        "body: setting ranking.steps: Input should be greater",
    ),
]


def send(api, method, path, body):
    content = body if isinstance(body, str | None) or hasattr(body, "__next__") else json.dumps(body)
    return api.client.request(
        method, path, content=content, headers={"Authorization": f"Bearer {api.keys.admin}"}
    )


def test_bad_input_gets_one_message_that_names_the_cause_and_changes_nothing(empty_api, database):
    for method, path, body, message in CASES:
        reply = send(empty_api, method, path, body)
        assert (reply.status_code, list(reply.json())) == (422, ["detail"]), (path, reply.text)
        assert reply.json()["detail"].startswith(message), reply.text
    assert changes.head(database).revision == 0


def test_a_body_past_the_limit_is_refused_whether_or_not_it_declares_its_length(empty_api):
    for body in (" " * (16 * 2**20 + 1), iter([b" " * 2**20] * 17)):
        reply = send(empty_api, "POST", "/interactions", body)
        assert (reply.status_code, reply.json()) == (
            413,
            {"detail": "body: is larger than the limit of 16 MB"},
        )


def test_a_declared_scale_refuses_ratings_outside_it(sqlite_settings):
    with in_process(sqlite_settings.model_copy(update={"rating_scale": (1, 5)})) as api:
        problem = api.post("/interactions", [GOOD | {"rating": 5}, GOOD | {"rating": 6}], status=422)
        assert problem == {"detail": "1.rating: 6 is outside the scale of 1 to 5"}
    assert changes.head(Database.open(sqlite_settings)).revision == 0


@pytest.mark.parametrize("path", ["/users/u1/recommendations", "/users/u1/interests"])
def test_a_fault_is_logged_once_and_answered_in_the_usual_shape(shop, monkeypatch, caplog, path):
    monkeypatch.setattr("kgrec.service.serving.runtime.Runtime.profile", lambda *_: 1 / 0)
    reply = shop.request("GET", path)
    assert (
        reply.status_code == 500
        and "X-Request-ID" in reply.json()["detail"]
        and reply.headers["X-Request-ID"]
    )
    assert [record.exc_info[0] for record in caplog.records if record.exc_info] == [ZeroDivisionError]
