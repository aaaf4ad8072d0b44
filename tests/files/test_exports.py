"""Each folder of `exports` has invented files in one system's shape, and what they must become."""

import json
from datetime import datetime
from pathlib import Path

import duckdb
import pytest
import sqlalchemy as sa

from kgrec.data.facts import as_text
from kgrec.store import tables

EXPORTS = Path(__file__).with_name("exports")


def files_of(name):
    return sorted(path for path in (EXPORTS / name).iterdir() if path.name != "expected.json")


def spelled(value):
    return sorted(map(as_text, value if isinstance(value, list) else [value]))


def check(shop, name):
    expected = json.loads((EXPORTS / name / "expected.json").read_text())
    events = shop.events("user_id item_id type timestamp")
    listed = {key for (key,) in shop.select(sa.select(tables.items.c.item_id))}
    assert len(events) == expected["interactions"]
    assert len({event[0] for event in events}) == expected["users"]
    assert len({event[1] for event in events} | listed) == expected["items"]
    for user, item, kind, time in expected["events"]:
        assert (user, item, kind, time and datetime.fromisoformat(time).timestamp()) in events
    for key, fields in expected["attributes"].items():
        item = shop.item(key)
        stored = item | item["attributes"]
        assert {name: spelled(stored[name]) for name in fields} == {n: spelled(v) for n, v in fields.items()}
    assert "buyer" not in str(shop.select(sa.select(tables.items))).lower()
    shop.check_change_log()


@pytest.mark.parametrize("name", sorted(path.name for path in EXPORTS.iterdir()))
def test_an_export_needs_no_options_and_a_second_import_changes_nothing(shop, name):
    shop.load(*files_of(name))
    check(shop, name)
    again = shop.load(*files_of(name))
    assert not any(outcome.added or outcome.updated for outcome in again.outcomes.values())


@pytest.mark.parametrize("name", ["ga4-nested", "segment-jsonl", "shopify-orders", "snowplow"])
def test_its_parquet_form_gives_the_same(shop, name):
    path = shop.folder / "export.parquet"
    duckdb.sql(f"FROM '{files_of(name)[0]}'").write_parquet(str(path))
    shop.load(path)
    check(shop, name)
