"""A request that is refused, or that is long, leaves the process to the others."""

import threading
import time

import pytest
from pydantic import ValidationError
from support.service import in_process

from kgrec.ranking.recommender import Recommender
from kgrec.schema import limits
from kgrec.schema.recipes.request import TrainingRequest
from kgrec.schema.records import MOST_KEYS, Event, Item
from kgrec.service.http import direct
from kgrec.service.routes import recommendations
from kgrec.service.serving import pools

UNKNOWN = {f"key{number}": 1 for number in range(100_000)}


@pytest.mark.parametrize(
    ("record", "given", "first"),
    [
        (Event, UNKNOWN | {"user_id": 1, "item_id": 1}, "key0"),
        (TrainingRequest, UNKNOWN, "key0"),
        (Item, {"item_id": 1, "metadata": {f"\n{key}": 1 for key in UNKNOWN}}, "metadata"),
    ],
)
def test_a_refusal_makes_few_errors_however_many_keys_are_wrong(record, given, first):
    with pytest.raises(ValidationError) as refusal:
        record.model_validate(given)
    assert refusal.value.error_count() <= MOST_KEYS and refusal.value.errors()[0]["loc"] == (first,)


@pytest.mark.parametrize("path", ["/interactions", "/items", "/triples", "/recommendations/batch"])
def test_the_probes_answer_while_a_large_body_is_being_read(sqlite_settings, monkeypatch, path):
    parsed, answered = direct.parsed, []

    def parse_once_a_probe_has_answered(body):
        (probe := threading.Thread(target=lambda: answered.append(api.get("/healthz")))).start()
        probe.join(30)
        assert answered
        return parsed(body)

    monkeypatch.setattr(direct, "parsed", parse_once_a_probe_has_answered)
    with in_process(sqlite_settings) as api:
        api.post(path, UNKNOWN, status=422)


def test_a_batch_of_costly_lists_takes_one_at_a_time_and_has_a_deadline(shop, monkeypatch):
    page, pools_for, sizes = Recommender.page, pools.pools_for, []
    monkeypatch.setattr(Recommender, "page", lambda *given: time.sleep(0.04) or page(*given))
    monkeypatch.setattr(pools, "pools_for", lambda asked: sizes.append(len(asked)) or pools_for(asked))
    batch = {"requests": [{"user_id": f"u{number}"} for number in range(12)]}
    results = shop.post("/recommendations/batch", batch)["results"]
    assert [result["user_id"] for result in results] == [f"u{number}" for number in range(12)]
    assert sizes == [recommendations.FIRST_STEP, 1, 1, 1, 1]
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 0.1)
    assert "send fewer" in shop.post("/recommendations/batch", batch, status=422)["detail"]
