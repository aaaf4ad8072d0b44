import pytest
import redis
from pydantic import SecretStr
from support.service import in_process

from kgrec.ranking.lists.auto import AutoModel
from kgrec.service.routes.recommendations import FIRST_STEP
from kgrec.service.serving import cache


@pytest.fixture
def computed(monkeypatch):
    """The number of queries in each call that ranks afresh."""
    calls, pools = [], AutoModel.pools
    monkeypatch.setattr(
        AutoModel, "pools", lambda self, queries: calls.append(len(queries)) or pools(self, queries)
    )
    return calls


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """A busy test machine can take longer than the usual timeout to reach a healthy Redis."""
    monkeypatch.setattr(cache, "TIMEOUT_SECONDS", 0.7)


def with_redis(settings, url):
    return settings.model_copy(update={"redis_url": SecretStr(url)})


def test_replicas_share_redis_and_stock_changes_do_not_empty_it(settings, trained, redis_url, computed):
    (server := redis.from_url(redis_url)).flushall()
    settings = with_redis(trained(settings), redis_url)
    with in_process(settings) as api, in_process(settings) as replica:
        computed.clear()
        first, second, *rest = api.top("u1")
        (key,) = server.keys()
        assert 0 < server.ttl(key) <= 300 and b"u1" not in key
        api.call("PATCH", "/items", [{"item_id": first, "available": False, "metadata": {"price": 1}}])
        assert replica.top("u1", k=9) == [second, *rest]
        assert computed == [1]
        api.act("u1", second)
        assert second not in replica.top("u1")
        assert computed == [1, 1]


@pytest.mark.parametrize(("seconds", "calls"), [(300, [1]), (0, [1, 1])])
def test_without_redis_each_process_caches_unless_told_not_to(
    sqlite_settings, trained, computed, seconds, calls
):
    with in_process(trained(sqlite_settings).model_copy(update={"cache_ttl": seconds})) as api:
        computed.clear()
        assert api.reply("u1") == api.reply("u1")
    assert computed == calls


def test_concurrent_requests_share_one_search(shop, computed):
    shop.post("/recommendations/batch", {"requests": [{"user_id": f"u{n}"} for n in range(FIRST_STEP)]})
    assert computed == [FIRST_STEP] != [1]
