"""Each signal finds the structure that it is there for. In each world, the user `ana` should get `right`."""

from dataclasses import replace

import numpy as np
import pytest
from support.grocery import grocery_events, staples_of
from support.signals import pipeline_of, request_of, requests_of
from support.world import snapshot_of, snapshot_of_events

from kgrec.ranking.signals.registry import SIGNALS
from kgrec.schema.recipes.request import TrainingRequest
from kgrec.schema.records import Event
from kgrec.training.engine.run import Run
from kgrec.training.pipeline import train


def world(*histories, ana="a", **more):
    """Twenty users have each history, at one time after another."""
    pairs = [
        (f"u{n}-{kind}", item)
        for kind, own in enumerate(histories)
        for n in range(20)
        for item in own.split()
    ]
    return snapshot_of([*pairs, *(("ana", item) for item in ana.split())], timed=True, **more)


SHARED_USERS = world("a b right", "c d wrong")
BRANDS = {"a": {"brand": "x"}, "right": {"brand": "x"}, "wrong": {"brand": "y"}, "b": {"brand": "y"}}


def grocery(right, wrong):
    names = {right: "right", wrong: "wrong", "c0": "ana"}
    renamed = [{key: names.get(value, value) for key, value in event} for event in grocery_events()]
    return snapshot_of_events([Event(**fields) for fields in renamed])


WORLDS = {
    "repeats": ("many visits", grocery(staples_of(0)[0], staples_of(1)[0])),
    "recent": ("14 days", grocery("hit", "fad")),
    "kdgat": ("all", SHARED_USERS),
    "ease": ("all", SHARED_USERS),
    "neighbours": ("all", SHARED_USERS),
    "transitions": ("latest", world("wrong a right")),
    "facts": ("all", world("a b", "right wrong", item_attributes=BRANDS)),
    "popularity": ("users", world("b right", "c right", "a wrong")),
    "stage": ("position", world("wrong a right")),
    "trend": ("period", world("a wrong", "a right")),
}


def fitted(snapshot):
    return train(
        snapshot, TrainingRequest(only="ranking", settings={"steps": 20, "dimensions": 8}), Run()
    ).parts


@pytest.mark.parametrize("name", SIGNALS)
def test_it_prefers_the_planted_item(name):
    column, snapshot = WORLDS[name]
    signal = pipeline_of(fitted(snapshot)).signals[name]
    ana = requests_of([request_of(snapshot, snapshot.user_ids.index("ana"))])
    items = np.int32([[snapshot.item_ids.index(item) for item in ("right", "wrong")]])
    right, wrong = signal.features(ana, items)[0, :, [c.name for c in signal.columns].index(column)]
    assert right > wrong + 0.1


def test_a_signal_that_the_data_cannot_support_is_left_out():
    log = SHARED_USERS.log
    one_time = replace(log, events=replace(log.events, timestamps=np.full(len(log.events), 1e9)))
    parts = fitted(replace(SHARED_USERS, log=one_time))
    assert parts["ranker"].info["signals"] == ["kdgat", "ease", "neighbours", "popularity"]
    assert "signal-transitions" not in parts
