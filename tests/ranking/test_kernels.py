"""The default model's kernels against dense algebra, with hash tables (short history) and without."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from support.signals import FEEDBACK, requests_of

from kgrec.data.feedback import Feedback
from kgrec.data.history import Events
from kgrec.data.scale import Scale
from kgrec.kernels.arrays import read_only
from kgrec.ranking.lists.auto import with_new_items
from kgrec.ranking.preferences import Preferences
from kgrec.ranking.ranker import Ranker
from kgrec.ranking.requests import Request
from kgrec.ranking.signals import facts as shared_facts
from kgrec.ranking.signals.ease import Ease
from kgrec.training.signals.cooccurrence import matrix_part

ITEMS = 3_000
lengths = pytest.mark.parametrize("length", [3, 60])


def parts_of(matrix):
    return read_only(matrix.indptr.astype(np.int64)), read_only(matrix.indices), read_only(matrix.data)


def history(length):
    random = np.random.default_rng(length)
    return random.choice(ITEMS, length, replace=False).astype(np.int32), random.random(
        (4, length), np.float32
    )


def events_of(items, times):
    return Events(
        np.int32(items), np.full(len(items), np.nan, np.float32), np.float64(times), np.int32(items) * 0
    )


@lengths
def test_a_matrix_signal_its_best_items_and_its_contributions_are_those_of_dense_products(length):
    items, blend = history(length)[0], read_only(np.float32([0.1, 0.5, 1, 0]))
    matrix = sp.random_array((ITEMS, ITEMS), density=0.01, format="csr", dtype=np.float32, rng=0)
    ages = np.arange(length)[::-1]
    weights = np.array([np.ones(length), 0.5 ** (ages / 15), 0.5 ** (ages / 3)])
    weights[weights <= 1e-3] = 0
    products = (weights @ matrix[items].toarray()).T
    expected = products / np.sqrt((products**2).mean(axis=0))
    order = np.argsort(-(score := expected @ blend[:3])).astype(np.int32)

    signal = Ease(matrix_part(matrix), None, blend)
    requests = requests_of([Request(events_of(items, range(length)), {}, None, order[[0, 5]])])
    assert signal.features(requests, np.arange(ITEMS, dtype=np.int32)[None])[0, :, :3] == approx(
        expected, rel=1e-4
    )
    assert (len(requests.once(signal._totals).keys) < ITEMS) == (length == 3)
    (found,) = signal.candidates(requests, 20)
    assert len({*found} - {*order[[0, 5]]}) == 20 and score[found].min() > 0.96 * score[order[21]]
    added = signal.contributions(requests, 0, found, np.tile(blend, (20, 1)))
    assert added.sum(axis=1) == approx(score[found], rel=1e-4)


def test_the_items_of_a_visit_share_the_mean_of_its_recencies():
    found = Preferences.of_one(events_of([5, 6, 7, 8, 9], [np.nan, np.nan, 1, 1, 2]), FEEDBACK, None)
    own = 0.5 ** (np.arange(5)[::-1] / 3)
    assert found.weightings[:, 2] == approx([*[own[:2].mean()] * 2, *[own[2:4].mean()] * 2, 1])


def test_the_cache_key_changes_with_every_field_of_a_request():
    request = Request(events_of([1, 2], [3, 4]), {"age": 10**30}, "ana", np.int32([1]))
    changed = {
        "events": events_of([1, 2], [3, 5]),
        "attributes": {"age": 1},
        "user_id": None,
        "hidden": np.int32([2]),
        "at": 5.0,
        "new_items": np.float32([1]),
    }
    assert list(changed) == list(Request._fields)
    digests = {request._replace(**{name: value}).digest() for name, value in changed.items()}
    assert len({*digests, request.digest(), request._replace().digest()}) == len(changed) + 1


@lengths
def test_shared_facts_are_weighted_by_squared_rarity(length):
    (items, readings), facts = history(length), 1_000
    having = sp.random_array((ITEMS, facts), density=0.02, format="csr", rng=0)
    idf = read_only(np.linspace(0.5, 3, facts, dtype=np.float32))
    rows, dense = np.arange(200, dtype=np.int32), having.toarray() > 0
    dense[[*items[1::2], 7], -1] = True  # a fact of every disliked item
    having = sp.csr_array(dense)
    verdicts = np.resize(np.float32([1, -1]), length)
    found = np.zeros((len(rows), 3), np.float32)
    shared_facts._overlap(*parts_of(having)[:2], idf, items, readings.T.copy(), verdicts, rows, found)

    shared = dense[rows] * idf**2 @ dense[items].T
    whole = np.arcsinh(shared @ readings[0] / np.sqrt(dense[rows] @ idf**2 * length))
    aversion = np.maximum(-shared @ verdicts, 0) / np.maximum(shared.sum(axis=1), 1e-9)
    excess = (
        (-verdicts @ dense[items] - np.log(length + 1))
        / np.maximum(dense[items].sum(axis=0), 1)
        * (idf > 1.5)
    )
    aversion = np.maximum(aversion, (dense[rows] * excess).max(axis=1))
    assert aversion.any() and (excess > 0).any() == (length > 3)
    assert found[:, [0, 2]] == approx(
        np.column_stack([whole, 36 * (aversion - 0.25).clip(min=0) ** 2]), abs=1e-3
    )


def test_the_ranker_and_its_slopes_are_those_of_its_formula():
    random = np.random.default_rng(0)
    weights = Ranker.of(*(random.standard_normal(shape) for shape in (11, (11, 5), 5, 5)))
    features = random.standard_normal((7, 11), np.float32)

    def formula(x):
        return (x := np.float64(x)) @ weights.linear + np.maximum(
            x @ weights.inner + weights.bias, 0
        ) @ weights.outer

    assert weights.scores(features) == approx(formula(features), abs=1e-4)
    nudged = np.column_stack([formula(features + step) - formula(features) for step in 1e-6 * np.eye(11)])
    assert weights.slopes(features) == approx(nudged / 1e-6, abs=1e-3)


@given(
    st.lists(st.tuples(st.sampled_from([0, 1, 2, 2**20]), st.sampled_from([1, 5, "view", "dislike", None])))
)
def test_the_latest_rating_or_dislike_decides_and_else_the_strongest_event(events):
    expected = {}
    for item, what in events:
        weight, is_rated = expected.pop(item, (0, False))
        if what in (1, 5, "dislike"):
            weight, is_rated = {1: -0.3, 5: 1, "dislike": -1}[what], what != "dislike"
        elif not is_rated and (what is None or weight >= 0):
            weight = max(weight, 0.3 if what else 1)
        expected[item] = weight, is_rated
    feedback = Feedback([None], {})
    history = Events(
        np.int32([item for item, _ in events]),
        np.float32([what if what in (1, 5) else np.nan for _, what in events]),
        np.zeros(len(events)),
        feedback.codes(None if what in (1, 5) else what for _, what in events),
    )
    found = Preferences.of_one(history, feedback, Scale(1, 5))
    assert found.items.tolist() == list(expected)
    assert found.weights == approx([weight for weight, _ in expected.values()])


def test_a_new_item_takes_the_place_and_the_score_that_its_estimate_earns():
    bars, estimates = np.float32([3, 2, 1]), np.float32([2.5, 0.5, 9, 2.5])
    found = with_new_items(
        np.int32([0, 1, 2]),
        np.float32([30, 20, 10]),
        bars,
        np.int32([3, 4, 5, 6]),
        estimates,
        np.int32(range(7, 0, -1)),
    )
    assert [column.tolist() for column in found] == [[5, 0, 6, 3, 1, 2], [30, 30, 20, 20, 20, 10]]
