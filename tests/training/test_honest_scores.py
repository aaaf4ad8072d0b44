"""Accidents of a log must not pass for taste."""

import numpy as np
import pytest
from support.signals import pipeline_of, request_of, requests_of
from support.world import snapshot_of

from kgrec.schema.recipes.request import TrainingRequest
from kgrec.schema.records import Event
from kgrec.settings import Settings
from kgrec.store import events, snapshots
from kgrec.store.database import Database
from kgrec.training.engine.run import Run
from kgrec.training.pipeline import train

QUICK = {"ranking.steps": 30, "ranking.dimensions": 16, "ratings.steps": 3, "embedding_steps": 3, "sweeps": 4}


def top_items(snapshot, parts):
    pipeline = pipeline_of(parts)
    found = pipeline.shortlists(
        requests_of([request_of(snapshot, user) for user in range(len(snapshot.user_ids))])
    )
    scores = np.where(found.items >= 0, pipeline.ranker.scores(found.features), -np.inf)
    return np.take_along_axis(found.items, np.argsort(-scores)[:, :10], axis=1)


@pytest.mark.parametrize("visits", [1, 3])
def test_the_order_of_rows_with_equal_times_changes_nothing(tmp_path, visits):
    random = np.random.default_rng(0)
    rows = [
        Event(
            user_id=user,
            item_id=f"{item * 4 + user % 4:03}",
            timestamp=1e9 + 1e5 * (n % visits),
            rating=1 + n % 5,
        )
        for user in range(200)
        for n, item in enumerate(random.choice(40, 12, replace=False).tolist())
    ]
    rows += [
        rows[0].model_copy(update={"rating": 5}),
        rows[0].model_copy(update={"type": "view", "rating": None}),
    ]
    outcomes = []
    for name, order in {
        "sorted": sorted(rows, key=lambda e: e.item_id),
        "shuffled": random.permutation(rows),
    }.items():
        events.add(database := Database.open(Settings(home=tmp_path / name)), [list(order)])
        snapshot = snapshots.read(database)
        outcomes.append(train(snapshot, TrainingRequest(settings=QUICK), Run()))
    first, second = outcomes
    assert first.metrics == second.metrics and "ratings" in first.parts
    for name, part in first.parts.items():
        for key in part.arrays.keys() - {"types"}:
            assert part.arrays[key].tobytes() == second.parts[name].arrays[key].tobytes(), (name, key)
    assert first.parts["ranker"].info["has_times"] == (visits > 1)
    listed = np.int32(snapshot.item_ids)[top_items(snapshot, second.parts)]
    assert (listed % 4 == np.int32(snapshot.user_ids)[:, None] % 4).mean() > 0.9


def test_a_long_tail_gets_no_better_score_than_it_allows():
    # Each user picks 10 of their group's 250 items at random, so no model passes an NDCG@10 of about 0.02.
    random = np.random.default_rng(1)
    pairs = [
        (f"u{user}", f"i{user % 24 * 250 + item}")
        for user in range(600)
        for item in random.choice(250, 10, False)
    ]
    groups = {f"i{item}": {"group": f"g{item // 250}"} for item in range(6000)}
    snapshot = snapshot_of(pairs, timed=True, item_attributes=groups)
    outcome = train(snapshot, TrainingRequest(settings=QUICK), Run())
    assert outcome.metrics["auto_ndcg@10"] < 0.035
    has_one_user = snapshot.users_per_item() == 1
    assert has_one_user[top_items(snapshot, outcome.parts)].mean() < has_one_user.mean() + 0.1


def test_a_log_cut_down_to_items_with_five_users_gets_no_better_score_than_chance():
    # Each of 1,000 items has five users at random, so a list of ten holds a hidden item by a chance of 1%.
    random = np.random.default_rng(0)
    pairs = [(f"u{user}", f"i{item}") for item in range(1000) for user in random.choice(500, 5, False)]
    outcome = train(
        snapshot_of(random.permutation(pairs), timed=True), TrainingRequest(settings=QUICK), Run()
    )
    assert outcome.metrics["auto_ndcg@10"] < 0.015
    assert outcome.parts["ranker"].info["second_stage"] == "plain blend"
