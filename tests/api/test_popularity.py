"""Only what speaks for an item makes it popular: before a model, in one, and since."""

import pytest
from support.commands import kgrec
from support.service import in_process

AGAINST = [{"type": "dislike"}, {"rating": 1}, {"type": "impression"}, {"type": "thumbs_down"}]


def popularity(api, *item_ids):
    items = api.reply("nobody", candidates=item_ids, explain=True)["items"]
    return {item["item_id"]: (round(item["score"]), item["reasons"][0]["text"]) for item in items}


def post(api):
    events = [{"user_id": f"a{n}", "item_id": "hated", **AGAINST[n % 4]} for n in range(20)]
    events += [{"user_id": f"b{n}", "item_id": "bought", "type": "purchase"} for n in range(10)]
    events += [{"user_id": "b0", "item_id": "loved", "rating": 5}]
    for name in ("purchase", "refund"):
        events += [{"user_id": f"c{n}", "item_id": "returned", "type": name} for n in range(20)]
    api.post("/interactions", events)


def check(api, bought=10):
    found = popularity(api, "hated", "bought", "returned")
    assert found["bought"][0] == bought
    assert (
        found["hated"] == found["returned"] and found["hated"][0] == 0 and "Popular" not in found["hated"][1]
    )


@pytest.mark.parametrize("has_model", [False, True])
def test_dislikes_impressions_and_returns_add_nothing(settings, trained, tmp_path, has_model):
    with in_process(trained(settings) if has_model else settings) as api:
        post(api)
        check(api)
        api.call("DELETE", "/users/a0", status=204)
        api.call("DELETE", "/users/b1/interactions")
        check(api, bought=9)
        (log := tmp_path / "log.csv").write_text("user_id,item_id,type\nx,hated,dislike\nx,bought,buy\n")
        kgrec(settings, "import", log)
        check(api)
        api.act("y", "hated", type="like")
        assert popularity(api, "hated")["hated"][0] == 1
    with in_process(settings) as restarted:
        assert popularity(restarted, "hated")["hated"][0] == 1


def test_nor_do_they_in_a_training(sqlite_settings):
    with in_process(sqlite_settings) as api:
        post(api)
        api.act("fickle", "hated", type="view")
        api.act("fickle", "hated", type="dislike")
        kgrec(sqlite_settings, "train", "--only", "ranking", "--set", "steps=2")
        api.wait_for_version(1)
        check(api)
