"""What imports do about a user or an item that was deleted, before and after it has come back."""

import time

import pytest

from kgrec.files.importing import import_paths, undo_import
from kgrec.files.options import ImportOptions
from kgrec.store import tables
from kgrec.training.worker.housekeeping import tidy_versions

DAY = 86_400
LOG = "user_id,item_id,timestamp\n"
ORDERS = f"{LOG}ana,tea,1700000000\nana,jam,4000000000\n"
USERS = "user_id,name,email,phone\nana,Ana Roe,ana@example.org,5550123\n"
ITEMS = "item_id,title,colour,available\ntea,Green tea,green,true\n"
TRIPLES = "head,relation,tail\ntea,reviewed_by,ana\n"


@pytest.fixture
def api(empty_api):
    return empty_api


@pytest.fixture
def load(database, settings, tmp_path):
    def run(*texts):
        paths = [tmp_path / f"{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return import_paths(database, settings, paths, ImportOptions(), lambda *_: None)

    return run


def added(summary):
    return [outcome.added + outcome.updated for outcome in summary.outcomes.values()]


def history(api):
    return sorted(event["item_id"] for event in api.get("/users/ana/interactions")["interactions"])


@pytest.mark.parametrize("is_scrubbed", [False, True])
@pytest.mark.parametrize("way_back", ["event", "put"])
def test_a_user_who_is_back_gets_new_rows_and_none_that_were_erased(
    api, load, database, way_back, is_scrubbed
):
    load(ORDERS, USERS, TRIPLES)
    load("user_id,email\nana,roe@example.org\n")
    api.act("ana", "oat", timestamp=1_700_000_500)
    api.call("DELETE", "/users/ana", status=204)
    if is_scrubbed:
        tidy_versions(database, api.settings)
    later = f"{ORDERS}ana,oat,1700000500\nana,rye,1700000900\n"
    assert added(load(later, USERS, TRIPLES)) == [0, 0, 0]
    api.get("/users/ana", status=404)

    if way_back == "event":
        api.act("ana", "fig")
    else:
        api.call("PUT", "/users/ana", {})
    assert added(load(later, f"{TRIPLES}fig,reviewed_by,ana\n")) == [1, 1]
    assert history(api) == (["fig", "rye"] if way_back == "event" else ["rye"])
    load(USERS, "user_id,mail,club\nana,ROE@example.org,chess\n")
    ana = api.get("/users/ana")
    assert (ana["title"], ana["attributes"] | ana["metadata"]) == (None, {"club": ["chess"]})


def test_an_imported_event_from_after_the_deletion_brings_a_user_back(api, load, database):
    load(ORDERS)
    api.call("DELETE", "/users/ana", status=204)
    with database.connect() as connection:
        connection.execute(tables.deletions.update().values(deleted_at=time.time() - 3 * DAY))
    # The first may be a local time from just before it.
    load(f"{ORDERS}ana,oat,{time.time() - 2.9 * DAY:.0f}\nana,rye,{time.time() - DAY:.0f}\n")
    assert history(api) == ["rye"]


def test_a_deleted_item_is_put_back_by_a_new_description_but_not_by_an_old_one(api, load, database):
    load(ITEMS)
    load("item_id,title\ntea,Sencha\n")
    api.call("DELETE", "/items/tea", status=204)
    assert added(load(ORDERS, ITEMS, "item_id,available\ntea,false\n", TRIPLES)) == [2, 0, 0]
    assert api.top("bo") == ["jam"]

    summary = load("item_id,title,colour\ntea,Matcha,green\n", TRIPLES)
    assert added(summary) == [1, 1] and api.get("/items/tea")["title"] == "Matcha" and "tea" in api.top("bo")
    undo_import(database, summary.import_id, lambda *_: None)
    assert api.top("bo") == ["jam"]

    api.call("PUT", "/items/tea", {})
    assert added(load(ITEMS)) == [1] and api.get("/items/tea")["title"] == "Green tea"
