"""The simple methods, against dense arithmetic."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from support.world import planted_snapshot, snapshot_of

from kgrec.data.feedback import Feedback
from kgrec.data.history import Log
from kgrec.data.scale import Scale
from kgrec.training.evaluation.peers import item_weights
from kgrec.training.evaluation.peers.item_weights import Histories, ease_lists, knn_lists
from kgrec.training.evaluation.rating_errors import MODEL, rating_errors

USERS = np.arange(0, 300, 7)


@pytest.fixture(scope="module")
def histories():
    return Histories(planted_snapshot(), Feedback([None], {}))


def assert_best(lists, seen, weights):
    scores = np.where(seen[USERS], -np.inf, seen[USERS] @ weights)
    assert np.take_along_axis(scores, lists, 1) == approx(-np.sort(-scores)[:, :5], abs=1e-5)


def test_ease_is_a_ridge_regression_of_each_item_on_the_others(histories):
    seen = histories.seen.toarray().astype(float)
    gram, weights = seen.T @ seen + 30 * np.eye(seen.shape[1]), np.zeros((seen.shape[1],) * 2)
    for item in range(len(gram)):
        others = np.arange(len(gram)) != item
        weights[others, item] = np.linalg.solve(gram[others][:, others], gram[others, item])
    assert_best(ease_lists(histories, USERS, 5, [30], lambda done: None)[0], seen, weights)


def test_ease_in_blocks_lists_nearly_what_the_exact_one_does(histories, monkeypatch):
    (exact,) = ease_lists(histories, USERS, 5, [30], lambda done: None)
    for name, value in {"EXACT_ITEMS": 0, "BLOCK_TARGETS": 30, "BLOCK_INPUTS": 90}.items():
        monkeypatch.setattr(item_weights, name, value)
    (blocked,) = ease_lists(histories, USERS, 5, [30], lambda done: None)
    assert np.mean([len({*one} & {*other}) for one, other in zip(exact, blocked, strict=True)]) > 4.5


def test_knn_sums_shrunk_cosines(histories):
    seen = histories.seen.toarray().astype(float)
    norms = np.sqrt(seen.sum(axis=0))
    assert_best(knn_lists(histories, USERS, 5), seen, seen.T @ seen / (np.outer(norms, norms) + 10))


def test_a_new_user_gets_popular_items_and_nobody_gets_one_without_events():
    whole = snapshot_of([("a", "0"), ("a", "1"), ("b", "1"), ("c", "2")])
    histories = Histories(whole.where(whole.log.users < 2), Feedback([None], {}))
    assert knn_lists(histories, np.arange(3), 3).tolist() == [[-1, -1, -1], [0, -1, -1], [1, 0, -1]]


def test_rating_errors_are_over_pairs_and_beside_means_of_the_known_ratings():
    plain = snapshot_of([("a", "0"), ("a", "1"), ("a", "2"), ("b", "0"), ("b", "1")])
    log = Log(plain.log.offsets, replace(plain.log.events, ratings=np.float32([4, 5, 1, 2, 3])))
    is_known = log.events.items == 0
    known = replace(plain, log=log).where(is_known)
    found = rating_errors(known, log.where(~is_known), np.array([5.0, 1, 6]), Scale(1, 5))
    assert found.models[MODEL]["rmse"].value == approx(3**0.5)
    # The known ratings' mean is 3, which misses by 2, 2 and 0.
    assert found.models["global mean"]["mae"].value == approx(4 / 3)
    assert found.differences["global mean"]["mae"].value == approx(1 - 4 / 3)
