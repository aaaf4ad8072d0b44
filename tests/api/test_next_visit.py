"""On a log whose people come back to the same items, through the command line and HTTP."""

import pytest
from support.commands import kgrec
from support.grocery import DAY, END, grocery_events, staples_of
from support.service import ids, in_process

from kgrec.schema.event_types import EventType
from kgrec.settings import Settings
from kgrec.store import events
from kgrec.store.database import Database


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("grocery"))
    events.add(Database.open(settings), [grocery_events()])
    return settings, kgrec(settings, "train", "--set", "ranking.steps=40").stdout


@pytest.fixture(scope="module")
def grocery(home):
    with in_process(home[0]) as api:
        yield api


def test_training_says_that_people_come_back_and_scores_their_next_visits(home, grocery):
    assert "People come back to the same items here" in home[1]
    assert grocery.get("/admin/models")["models"][0]["metrics"]["auto_ndcg@10"] > 0.8


def test_staples_lead_the_default_list_and_the_reason_has_their_rhythm(grocery):
    for customer, rhythm in ((2, "week"), (3, "3 weeks")):
        items = grocery.reply(f"c{customer}", k=3, explain=True)["items"]
        assert {item["item_id"] for item in items} == set(staples_of(customer))
        assert items[0]["reasons"][0]["text"] == f"You buy this about every {rhythm}"


def test_seen_items_can_be_forced_out_or_be_all_that_is_listed(grocery):
    had = {event["item_id"] for event in grocery.get("/users/c3/interactions")["interactions"]}
    assert not had & set(grocery.top("c3", include_seen=False, k=200))
    again = grocery.top("c3", model="again", k=200)
    assert set(again) == had and set(again[:3]) == set(staples_of(3))
    assert grocery.top("nobody", model="again") == []


def test_a_dislike_or_a_return_hides_whatever_is_asked(grocery):
    first, second, third = staples_of(4)
    history = [{"item_id": first, "type": "dislike"}, {"item_id": second, "type": "refund"}]
    for options in ({}, {"include_seen": True}, {"model": "again"}):
        listed = ids(
            grocery.post("/recommendations", {"user_id": "c4", "history": history, "k": 200, **options})
        )
        assert third in listed and not {first, second} & set(listed)


def test_what_sells_now_outranks_what_once_did(grocery):
    listed = ids(
        grocery.post("/recommendations", {"history": ["aisle0-1"], "candidates": ["fad", "hit"], "at": END})
    )
    assert listed == ["hit", "fad"]


def test_an_old_log_is_served_as_of_its_end(grocery):
    last = max(event.timestamp for event in grocery_events())
    assert (
        grocery.reply("c2")
        == grocery.reply("c2", at=last // 3600 * 3600)
        != grocery.reply("c2", at=last + 60 * DAY)
    )


def test_a_configured_time_still_hides_an_item_that_people_repeat(home):
    weekly = home[0].model_copy(update={"event_types": {"purchase": EventType(hide_days=30)}})
    with in_process(weekly) as api:
        assert not set(staples_of(2)) & set(api.top("c2", at=END))
        assert set(staples_of(2)) <= set(api.top("c2", at=END + 31 * DAY))
