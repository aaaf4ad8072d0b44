"""The service, over HTTP, against a model of it that is a few lists and dictionaries."""

import time
from collections import Counter
from contextlib import ExitStack
from itertools import count
from urllib.parse import quote

from hypothesis import Phase
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from hypothesis.stateful import run_state_machine_as_test as run
from pytest import approx
from support.service import ids, in_process

from kgrec.settings import Settings

USERS = ["ana", "7", "007", "a/b?"]
ITEMS = ["tea", "7", "007", "jam,rye", "é/%2F", "oat"]
DAY, START = 86_400, int(time.time())
HIDING_DAYS = {"view": 1, "cart": 7}
OLDEST_DAYS = 10
TRAININGS = 2

users, items = st.sampled_from(USERS), st.sampled_from(ITEMS)
types = st.sampled_from(["view", "cart", "purchase", "dislike"])
event_ids = st.sampled_from("abcdef")
events = st.fixed_dictionaries(
    {"user_id": users, "item_id": items},
    optional={
        "type": types,
        "rating": st.integers(1, 5),
        "timestamp": st.sampled_from([START - 2 * DAY, START - OLDEST_DAYS * DAY]),
        "event_id": event_ids,
    },
)
colours = st.fixed_dictionaries({}, optional={"colour": st.sampled_from(["red", "blue"])})
item_fields = st.fixed_dictionaries(
    {}, optional={"available": st.booleans(), "attributes": colours, "group_id": st.just("pair")}
)
BLANK_USER = {"title": None, "attributes": {}, "metadata": {}}
BLANK_ITEM = BLANK_USER | {"available": True, "group_id": None}


def is_dislike(event):
    return event.get("type") == "dislike"


class Model:
    def __init__(self):
        self.events, self.event_ids = [], set()
        self.users, self.items = {}, {}  # a deleted item is None
        self.trained_on, self.at_training, self.version = {}, [], None
        self.merges = set()  # of (source, target)

    def erase(self, user_id):
        visitors = [source for source, target in self.merges if target == user_id]
        self.merges = {pair for pair in self.merges if user_id not in pair}
        self.users.pop(user_id, None)
        self.remove(user_id=user_id)
        for visitor in visitors:
            self.erase(visitor)

    def add(self, event):
        if event.get("event_id") in self.event_ids:
            return False
        self.event_ids |= {event.get("event_id")} - {None}
        self.events.append(dict(event))
        return True

    def matching(self, **fields):
        return [event for event in self.events if fields.items() <= event.items()]

    def remove(self, **fields):
        gone = self.matching(**fields)
        self.events = [event for event in self.events if event not in gone]
        return len(gone)

    def history(self, user_id):
        return sorted(self.matching(user_id=user_id), key=lambda event: event.get("timestamp", START))

    def item(self, item_id):
        return self.items.get(item_id, BLANK_ITEM if self.matching(item_id=item_id) else None)

    def user(self, user_id):
        return self.users.get(user_id, BLANK_USER if self.matching(user_id=user_id) else None)

    def eligible(self, user_id):
        def hides(event):
            days = HIDING_DAYS.get(event.get("type"))
            return not days or "rating" in event or event.get("timestamp", START) + days * DAY > START

        hidden = {event["item_id"] for event in self.history(user_id) if hides(event)}
        return {key for key in ITEMS if self.item(key) and self.item(key)["available"]} - hidden

    def one_per_group(self, item_ids):
        return Counter({self.item(key)["group_id"] or key for key in item_ids})

    def popularity_range(self, item_id):
        """Its users at training, faded by at most OLDEST_DAYS, plus its change in events since.

        A dislike does not count. Whether a rating does depends on the scale, so the range allows for both.
        """
        then = [event for event in self.trained_on.get(self.version, ()) if event["item_id"] == item_id]
        now = self.matching(item_id=item_id)
        new = [event for event in now if not any(event is old for old in self.at_training)]
        change = len(now) - len(then)
        doubted = {event["user_id"] for event in then if "rating" in event or is_dislike(event)}
        people = {event["user_id"] for event in then}
        low = len(people - doubted) * 0.5 ** ((OLDEST_DAYS + 1) / 30) + change
        low -= sum("rating" in event or is_dislike(event) for event in new)
        high = len(people) + change - sum("rating" not in event and is_dislike(event) for event in new)
        return max(low, 0), max(high, 0)


def path(collection, key, rest=""):
    return f"/{collection}/{quote(key, safe='')}{rest}"


class Shop(RuleBasedStateMachine):
    def __init__(self, settings, work, tally):
        super().__init__()
        self.stack, self.model, self.work, self.tally = ExitStack(), Model(), work, tally
        self.api = self.stack.enter_context(in_process(settings))

    def teardown(self):
        self.stack.close()

    @initialize(batch=st.lists(events, min_size=6, max_size=12), is_untrained=st.booleans())
    def open(self, batch, is_untrained):
        self.write(batch)
        if not is_untrained:
            self.retrain(warm_start=False)

    @rule(batch=st.lists(events, min_size=1, max_size=4))
    def write(self, batch):
        stored = sum(map(self.model.add, batch))
        assert self.api.post("/interactions", batch) == {"stored": stored, "duplicates": len(batch) - stored}

    @rule(
        user_id=users,
        which=st.fixed_dictionaries({}, optional={"item_id": items, "type": types, "event_id": event_ids}),
    )
    def undo(self, user_id, which):
        reply = self.api.call("DELETE", path("users", user_id, "/interactions"), **which)
        assert reply == {"deleted": self.model.remove(user_id=user_id, **which)}

    @rule(pair=st.permutations(USERS))
    def merge(self, pair):
        source, target, *_ = pair
        moving = self.model.matching(user_id=source)
        for event in moving:
            event["user_id"] = target
        self.model.merges.add((source, target))
        reply = self.api.post(path("users", target, "/merge"), {"from_user_id": source})
        assert reply == {"user_id": target, "moved": len(moving)}

    @rule(user_id=users, attributes=colours)
    def describe_user(self, user_id, attributes):
        self.api.call("PUT", path("users", user_id), {"attributes": attributes})
        self.model.users[user_id] = BLANK_USER | {"attributes": attributes}

    @rule(user_id=users)
    def delete_user(self, user_id):
        self.api.call("DELETE", path("users", user_id), status=204 if self.model.user(user_id) else 404)
        self.model.erase(user_id)

    @rule(item_id=items, fields=item_fields)
    def put_item(self, item_id, fields):
        self.api.call("PUT", path("items", item_id), fields)
        self.model.items[item_id] = BLANK_ITEM | fields

    @rule(stock=st.dictionaries(items, st.booleans(), min_size=1, max_size=2))
    def change_stock(self, stock):
        all_exist = all(map(self.model.item, stock))
        patches = [{"item_id": key, "available": available} for key, available in stock.items()]
        self.api.call("PATCH", "/items", patches, status=200 if all_exist else 404)
        for key in stock if all_exist else ():
            self.model.items[key] = self.model.item(key) | {"available": stock[key]}

    @rule(item_id=items)
    def delete_item(self, item_id):
        self.api.call("DELETE", path("items", item_id), status=204 if self.model.item(item_id) else 404)
        if self.model.item(item_id):
            self.model.items[item_id] = None

    @precondition(lambda self: self.model.events and len(self.model.trained_on) < TRAININGS)
    @rule(warm_start=st.booleans())
    def retrain(self, warm_start):
        request = {"only": "ranking", "settings": {"steps": 1}, "warm_start": warm_start, "threads": 1}
        job = self.work(self.api, self.api.post("/admin/retrain", request, status=202))
        assert job["state"] == "succeeded", job["error"]
        self.model.version = str(len(self.model.trained_on) + 1)
        self.model.trained_on[self.model.version] = list(map(dict, self.model.events))
        self.model.at_training = list(self.model.events)

    @rule(user_id=users, item_id=items)
    def read_records(self, user_id, item_id):
        for kind, key in (("user", user_id), ("item", item_id)):
            expected, name = getattr(self.model, kind)(key), {f"{kind}_id": key}
            found = self.api.get(path(f"{kind}s", key), status=200 if expected else 404)
            assert not expected or found == expected | name | {"events": len(self.model.matching(**name))}
        listed = self.api.get(path("users", user_id, "/interactions"))["interactions"]
        for found, event in zip(reversed(listed), self.model.history(user_id), strict=True):
            assert {name: value for name, value in found.items() if value is not None} == event | {
                "timestamp": event.get("timestamp", approx(START, abs=DAY / 2))
            }
        counts = self.api.get("/overview")
        assert (counts["events"], counts["users"], counts["items"]) == (
            len(self.model.events),
            sum(map(bool, map(self.model.user, USERS))),
            sum(map(bool, map(self.model.item, ITEMS))),
        )

    @rule(user_id=users, name=st.sampled_from(["auto", "kdgat"]), offset=st.integers(0, 2))
    def read_a_page(self, user_id, name, offset):
        whole = self.api.reply(user_id, model=name, explain=True)
        assert self.api.top(user_id, model=name, k=2, offset=offset) == ids(whole)[offset : offset + 2]
        had = {event["item_id"] for event in self.model.history(user_id)}
        cited = {reason.get("item_id") for item in whole["items"] for reason in item["reasons"]} - {None}
        assert cited <= set(filter(self.model.item, had))

    def sent_history(self, user_id):
        """The model's events, at the times that the store gave them: those of one batch are one visit."""
        listed = self.api.get(path("users", user_id, "/interactions"))["interactions"]
        return [
            {name: event[name] for name in event.keys() - {"user_id", "event_id"}}
            | {"timestamp": stored["timestamp"]}
            for event, stored in zip(self.model.history(user_id), reversed(listed), strict=True)
        ]

    @invariant()
    def every_list_is_current(self):
        """One batch, so that each user's list is in the cache when the next step changes something."""
        histories = list(map(self.sent_history, USERS))
        requests = [{}, *({"user_id": key} for key in USERS), *({"history": sent} for sent in histories)]
        popular, *lists = self.api.post("/recommendations/batch", {"requests": requests})["results"]
        for user_id, reply in zip([None, *USERS], [popular, *lists], strict=False):
            eligible = self.model.eligible(user_id)
            assert set(ids(reply)) <= eligible and reply["model_version"] == self.model.version
            assert len(ids(reply)) == len(self.model.one_per_group(ids(reply)))
            assert self.model.one_per_group(ids(reply)) == self.model.one_per_group(eligible)
            self.tally[reply["source"]] += 1
        for user_id, stored, sent in zip(USERS, lists, lists[len(USERS) :], strict=False):
            if not (self.model.user(user_id) or BLANK_USER)["attributes"]:
                assert stored == sent | {"user_id": user_id}
        for item in popular["items"]:
            low, high = self.model.popularity_range(item["item_id"])
            assert low - 1e-5 <= item["score"] <= high + 1e-5


def test_the_service_agrees_with_a_simple_model(settings, request, tmp_path, budget, work):
    numbers, tally = count(), Counter()

    def new_shop():
        url = settings.database_url and request.getfixturevalue("postgres").new_database()
        return Shop(Settings(home=tmp_path / str(next(numbers)), database_url=url), work, tally)

    run(new_shop, settings=budget(4, stateful_step_count=40, phases=[Phase.generate, Phase.shrink]))
    assert tally["personalized"] and tally["popular"]
