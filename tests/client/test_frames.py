import asyncio
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from kgrec import ApiError, AsyncClient
from kgrec.schema import limits

KINDS = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}
NAN = float("nan")


@pytest.mark.parametrize("kind", KINDS)
def test_a_frame_of_events_is_stored_as_it_comes(client, kind):
    events = {
        "Customer ID": [kind, kind],
        "item_id": [9001, 9002],
        "rating": [4.5, NAN],
        "order_id": [77.0, NAN],
        "date": [datetime(2020, 1, 1, tzinfo=UTC), None],
        "country": ["NL", None],
    }
    assert client.add_interactions(KINDS[kind](events)) == {"stored": 2, "duplicates": 0}
    undated, dated = client.list_interactions(kind)["interactions"]
    fields = ("item_id", "rating", "order_id", "timestamp")
    assert [dated[name] for name in fields] == ["9001", 4.5, "77", 1_577_836_800]
    assert [undated[name] for name in fields[:3]] == ["9002", None, None]


@pytest.mark.parametrize("kind", KINDS)
def test_an_item_frames_other_columns_become_attributes_and_metadata(client, kind):
    first, second = f"{kind}-1", f"{kind}-2"
    items = {
        "id": [first, second],
        "title": [1984, 2001],
        "group_id": [5.0, NAN],
        "tags": ["a|b", None],
        "sizes": [[1, 2], []],
        "made": [1949.0, NAN],
        "picture": ["https://shop.example/1", None],
        "description": ["Short", None],
        "metadata.cost": [9.5, 3.0],
    }
    assert client.put_items(KINDS[kind](items)) == {"saved": 2}
    item = client.get_item(first)
    assert (item["title"], item["group_id"], client.get_item(second)["group_id"]) == ("1984", "5", None)
    assert item["attributes"] == {"tags": ["a", "b"], "sizes": [1, 2], "made": 1949}
    assert item["metadata"] == {"picture": "https://shop.example/1", "description": "Short", "cost": 9.5}

    patches = {"item_id": [first, second], "available": [False, None], "made": [NAN, 1968.0]}
    client.patch_items(KINDS[kind](patches))
    assert client.get_item(first) == item | {"available": False}
    assert client.get_item(second)["attributes"] == {"sizes": [], "made": 1968}


@pytest.mark.parametrize("kind", KINDS)
def test_triples_pairs_and_histories_may_be_frames(client, kind):
    frame, items = KINDS[kind], ["drama-1", "western-29"]
    assert client.add_triples(frame({"head": [kind], "relation": ["by"], "tail": [7]}))["stored"] == 1
    pairs = client.predict_ratings(frame({"user_id": ["u2", "u2"], "item_id": items, "rating": [1, 5]}))
    assert pairs == client.predict_ratings([{"item_id": item} for item in items], user_id="u2")
    assert client.recommend(history=frame({"item_id": items})) == client.recommend(history=items)
    chosen = client.recommend_for_user("nobody", candidates=frame({"item_id": items})["item_id"])["items"]
    assert sorted(item["item_id"] for item in chosen) == items


def test_a_negative_quantity_is_a_return(client):
    client.add_interactions(pd.DataFrame({"user": "lines", "sku": ["drama-1", "drama-2"], "Qty": [2, -1]}))
    stored = {
        e["item_id"]: (e["type"], e["value"]) for e in client.list_interactions("lines")["interactions"]
    }
    assert stored == {"drama-1": (None, 2), "drama-2": ("return", -1)}


def test_the_values_of_numpy_and_pandas_are_taken_anywhere(client):
    client.put_items(pd.DataFrame({"sku": [8001], "shape": [np.array([1, 2])]}).set_index("sku"))
    assert client.get_item(np.float64(8001))["attributes"] == {"shape": [1, 2]}
    event = {"user_id": np.int64(8100), "item_id": np.float32(8001), "rating": pd.NA, "value": np.nan}
    client.add_interactions([event | {"timestamp": np.datetime64("2020-01-01", "ns")}])
    client.add_interactions(event | {"timestamp": pd.NaT})
    assert client.list_interactions(8100)["interactions"][1]["timestamp"] == 1_577_836_800
    listed = client.recommend_for_user("nobody", k=np.int32(2), candidates=np.array([8001.0, 8002.0]))
    assert [item["item_id"] for item in listed["items"]] == ["8001"]
    with pytest.raises(ApiError, match="item_id"):  # or it would select the whole history
        client.delete_interactions(8100, item_id=np.nan)
    with pytest.raises(ApiError, match="user_id: must be text or a whole number"):
        client.add_interactions(event | {"user_id": 2.0**60})
    with pytest.raises(ValueError, match="no user_id column"):
        client.add_interactions(pl.LazyFrame({"item_id": [1]}))


def test_a_frame_longer_than_a_request_is_sent_whole_or_refused_whole(client, client_server):
    count = limits.LIST_LENGTH + 5
    frame = pd.DataFrame({"user_id": "long", "item_id": ["drama-1"] * (count - 1) + [None]})
    with pytest.raises(ApiError, match=rf"{count - 1}\.item_id: Field required"):
        client.add_interactions(frame)
    assert client.list_interactions("long")["interactions"] == []
    frame = frame.fillna("drama-2")
    assert client.add_interactions(frame) == {"stored": count, "duplicates": 0}
    client.delete_user("long")

    async def predict():
        async with AsyncClient(client_server.url, client_server.keys.api, timeout=60) as awaiting:
            return await awaiting.predict_ratings(frame[["item_id"]], user_id="u2")

    assert [each["item_id"] for each in asyncio.run(predict())["predictions"]] == list(frame["item_id"])


def test_large_records_are_parted_by_size_and_a_failure_says_how_far_they_got(client, monkeypatch):
    monkeypatch.setattr(limits, "BODY_BYTES", 100)
    items = [{"item_id": f"wide-{n}", "title": "x" * 50, "available": False} for n in range(3)]
    assert client.put_items(items[:2]) == {"saved": 2}
    with pytest.raises(ApiError, match=r"(?s)no item 'wide-2'.*The first 2 records were accepted"):
        client.patch_items(items)
