"""Requests that share their work get the answers that they would get alone."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.service import in_process

USERS = [f"u{n}" for n in range(24)] + ["stranger"]


@pytest.fixture
def uncached(sqlite_settings, trained):
    with in_process(trained(sqlite_settings).model_copy(update={"cache_ttl": 0})) as api:
        yield api


@pytest.mark.parametrize("model", ["auto", "kdgat", "kg-lstm-usercf"])
def test_explained_lists(uncached, model):
    alone = [uncached.reply(user_id, explain=True, model=model) for user_id in USERS]
    requests = [{"user_id": user_id, "explain": True, "model": model} for user_id in USERS]
    assert uncached.post("/recommendations/batch", {"requests": requests})["results"] == alone


def test_single_ratings(uncached):
    def predict(n):
        return uncached.post("/ratings/predict", {"user_id": USERS[n], "item_id": f"drama-{n % 8}"})

    alone = list(map(predict, range(len(USERS))))
    assert len({found["rating"] for found in alone}) > 5
    with ThreadPoolExecutor(len(USERS)) as pool:
        assert list(pool.map(predict, range(len(USERS)))) == alone
