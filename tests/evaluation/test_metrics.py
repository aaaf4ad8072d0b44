"""Metrics and intervals, against worked arithmetic."""

from dataclasses import astuple
from math import log2

import numpy as np
from pytest import approx
from support.world import snapshot_of

from kgrec.training.evaluation.comparison import history_groups
from kgrec.training.evaluation.intervals import Estimate, mean_of, means_by_user
from kgrec.training.evaluation.metrics import coverage, novelty, ranking_metrics, rating_metrics


def test_the_five_metrics():
    # Hits in places 2 and 3 with four to find; in place 1 with one to find; and none, in a short list.
    hidden = snapshot_of([*(("a", item) for item in "0123"), ("b", "4"), ("c", "0")]).log
    found = ranking_metrics(np.array([[4, 1, 3], [4, 0, 1], [2, -1, -1]]), np.arange(3), hidden)
    assert found["recall"] == approx([2 / 4, 1, 0])
    assert found["mrr"] == approx([1 / 2, 1, 0])
    assert found["ndcg"] == approx([(1 / log2(3) + 1 / 2) / (1 + 1 / log2(3) + 1 / 2), 1, 0])
    assert found["hit"] == approx([1, 1, 0])
    assert found["precision"] == approx([2 / 3, 1 / 3, 0])


def test_coverage_and_novelty_skip_padding():
    lists = np.array([[0, 1], [1, -1]])
    assert coverage(lists, 4) == 0.5
    # Of 7 users, 3 had item 0 and 1 had item 1: chances of 4/8 and 2/8, which are 1 and 2 bits.
    assert novelty(lists, np.array([3, 1, 0, 0]), 7) == approx([1.5, 2])


def test_rmse_and_mae():
    assert rating_metrics(np.array([1, 5]), np.array([4, 1])) == approx({"rmse": 12.5**0.5, "mae": 3.5})


def test_an_interval_is_about_two_standard_errors_each_way():
    values = np.random.default_rng(1).normal(5, 2, 400)
    found, reach = mean_of(values), 1.96 * values.std() / 20
    assert found.value == values.mean()
    assert [found.low, found.high] == approx([found.value - reach, found.value + reach], abs=0.12 * reach)


def test_more_visits_by_the_same_users_do_not_narrow_an_interval():
    values = np.random.default_rng(1).normal(5, 2, 400)
    thrice = Estimate.of(means_by_user(np.tile(np.arange(400), 3), np.tile(values, 3)))
    assert astuple(thrice) == approx(astuple(mean_of(values)), abs=1e-4)
    assert means_by_user(np.array([7, 7, 7, 9]), np.array([1.0, 1, 1, 0])) == approx([0.75])


def test_a_few_users_get_no_interval_and_so_no_verdict():
    assert (found := mean_of(np.ones(19))) == Estimate(1.0) and not found.is_positive


def test_every_user_is_in_one_group_by_history():
    groups = {
        name: members.sum() for name, members in history_groups(np.array([0, 0, 1, 1, 1, 1, 3, 4, 8, 9]))
    }
    assert groups == {"new users": 2, "history of 1": 4, "history of 3 to 4": 2, "history of 8 to 9": 2}
