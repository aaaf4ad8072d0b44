"""Replayed visits on the planted grocery, against answers that are worked out from its events."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from support.grocery import DAY, grocery_events
from support.world import snapshot_of_events

from kgrec.data.feedback import Feedback
from kgrec.schema.recipes.evaluation import EvaluationRequest
from kgrec.schema.recipes.request import TrainingRequest
from kgrec.schema.records import Event
from kgrec.training.engine.run import Run
from kgrec.training.evaluation.evaluate import evaluate
from kgrec.training.evaluation.next_visit import peer_lists, replay_after
from kgrec.training.evaluation.peers import next_visit
from kgrec.training.evaluation.peers.next_visit import Peers
from kgrec.training.evaluation.report.output import print_report
from kgrec.training.evaluation.splits import at_one_time

EVENTS, K = grocery_events(), 5


def replay_of(whole, share=0.2, most=150):
    return replay_after(at_one_time(whole, share).visible, whole, Feedback(whole.type_names, {}), K, most, 0)


@pytest.fixture(scope="module")
def grocery():
    return snapshot_of_events(EVENTS)


@pytest.fixture(scope="module")
def replay(grocery):
    return replay_of(grocery)


@pytest.fixture(scope="module")
def orders():
    """Each customer's items at each time, oldest first."""
    found = defaultdict(lambda: defaultdict(list))
    for event in EVENTS:
        found[event.user_id][event.timestamp].append(event.item_id)
    return found


def histories(replay, orders, half_life):
    rows = np.zeros((len(replay.cases), replay.item_count))
    for row, case in zip(rows, replay.cases, strict=True):
        earlier = [
            items for time, items in orders[replay.known.user_ids[case.user]].items() if time < case.at
        ]
        for ago, items in enumerate(reversed(earlier)):
            np.add.at(row, list(map(replay.known.item_ids.index, items)), 0.5 ** (ago / half_life))
    return rows


def known_events(replay, half_life):
    log, rows = replay.known.log, np.zeros((len(replay.known.user_ids), replay.item_count))
    days = (log.events.timestamps.max() - log.events.timestamps) / DAY
    np.add.at(rows, (log.users, log.events.items), 0.5 ** (days / half_life))
    return rows


def assert_best(peers, found, votes, history):
    """Each target's lists hold the highest scores among its own items."""
    had = history > 0
    for target, own, allowed in [("all", 0.5, True), ("repeats", 0.5, had), ("first_purchases", None, ~had)]:
        scores, lists = np.where(allowed, votes + 0.5 * history, -np.inf), peers.lists(found, target, own)
        listed = np.where(lists >= 0, np.take_along_axis(scores, lists, 1), -np.inf)
        assert listed == approx(-np.sort(-scores)[:, :K], abs=1e-4)
        assert all(len(set(row[row >= 0])) == (row >= 0).sum() for row in lists)


def test_a_visit_s_items_are_repeats_or_first_purchases_by_all_that_came_before_it(replay, orders):
    assert len(replay.cases) == 150
    assert replay.known.log.events.timestamps.max() < min(case.at for case in replay.cases)
    for visit, case in enumerate(replay.cases):
        own = orders[replay.known.user_ids[case.user]]
        bought, had = set(own[case.at]), {item for time in own if time < case.at for item in own[time]}
        assert {
            target: {replay.known.item_ids[row] for row in log.of(visit).items}
            for target, log in replay.answers.items()
        } == {"all": bought, "repeats": bought & had, "first_purchases": bought - had}


def test_again_adds_the_user_s_own_items_to_recent_popularity(replay, orders):
    peers, popularity = Peers(replay), known_events(replay, 7).sum(axis=0)
    assert_best(peers, peers.again(3, 7), popularity / popularity.max(), histories(replay, orders, 3))


def test_ease_regresses_each_item_on_the_others_with_old_events_faded(replay, orders):
    events, history = known_events(replay, 30).clip(max=1), histories(replay, orders, 3)
    gram, weights = events.T @ events + 30 * np.eye(replay.item_count), np.zeros((replay.item_count,) * 2)
    for item in range(len(gram)):
        others = np.arange(len(gram)) != item
        weights[others, item] = np.linalg.solve(gram[others][:, others], gram[others, item])
    assert_best(peers := Peers(replay), peers.ease(30, 30, 3), history @ weights, history)


def test_session_knn_lets_the_nearest_histories_vote(replay, orders, monkeypatch):
    monkeypatch.setattr(next_visit, "NEIGHBOURS", 20)
    counts, history, log = known_events(replay, np.inf), histories(replay, orders, 3), replay.known.log
    sessions = counts / np.linalg.norm(counts, axis=1, keepdims=True)
    idle_days = (log.events.timestamps.max() - log.events.timestamps[log.offsets[1:] - 1]) / DAY
    likeness = history * np.log(601 / (counts > 0).sum(axis=0)) @ sessions.T * 0.5 ** (idle_days / 14)
    likeness *= likeness >= np.sort(likeness)[:, [-20]]
    votes = (
        likeness @ sessions / likeness.sum(axis=1, keepdims=True) * np.linalg.norm(history, axis=1)[:, None]
    )
    assert_best(peers := Peers(replay), peers.session_knn(14, 3), votes, history)


def test_tuning_finds_the_hit_and_never_reads_the_later_visits(replay):
    lists, settings = peer_lists(replay, Run())["recent popularity"]["all"]
    assert {replay.known.item_ids[row] for row in lists[:, 0]} == {"hit"}
    first = replay.known.log.events[:1]
    other_answers = replace(replay, cases=[case._replace(answers=first) for case in replay.cases])
    assert peer_lists(other_answers, Run())["recent popularity"]["all"][1] == settings


def test_a_dislike_and_a_hidden_item_are_no_answers_even_in_a_log_too_short_to_tune_on():
    steps = ["purchase:a", "purchase:b", "purchase:a dislike:c purchase:d"]
    events = [
        Event(user_id="ana", item_id=step[-1], type=step[:-2], timestamp=1e9 + day * DAY)
        for day, visit in enumerate(steps)
        for step in visit.split()
    ]
    replay = replay_of(snapshot_of_events([*events, Event(user_id="bo", item_id="d", timestamp=1e9)]), 0.6)
    assert replay.targets == ["all"] and replay.answers["all"].events.items.tolist() == [3]
    assert {name: found["all"][0].tolist() for name, found in peer_lists(replay, Run()).items()} == {
        name: [[3, -1, -1, -1, -1]] for name in ("EASE", "session kNN", "recent popularity")
    }


def test_the_report_leads_with_the_next_visit_where_auto_finds_the_staples(grocery, sqlite_settings, capsys):
    training = TrainingRequest(settings={"ranking.steps": 30}, threads=1)
    evaluation = evaluate(grocery, EvaluationRequest(None, K, 300, False, training), sqlite_settings, Run())
    everything, repeats, first = evaluation.next_visit.values()
    assert everything.visits == repeats.visits == 300 > first.visits
    # Three of a visit's four or five items are staples, which any method that reads the history finds.
    for model in ("auto", "EASE", "session kNN", "again"):
        assert everything.models[model]["recall"].low > 0.6 and repeats.models[model]["recall"].low > 0.75
    assert everything.differences["recent popularity"]["ndcg"].low > 0.5
    # Without the staples, a list of the aisle's 27 other items finds about a fifth, and the hit is sure.
    assert 0.15 < first.models["auto"]["recall"].value < 0.6
    print_report(evaluation)
    assert capsys.readouterr().out.split("\n\n")[1].startswith("The next visit")
