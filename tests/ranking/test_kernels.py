"""The default model's kernels against dense algebra, with hash tables (short history) and without."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from kgrec.data.feedback import Feedback
from kgrec.data.history import Events
from kgrec.data.scale import Scale
from kgrec.kernels.arrays import read_only
from kgrec.ranking.auto import sparse
from kgrec.ranking.auto.opinions import opinions_of
from kgrec.ranking.auto.overlap import fact_overlap
from kgrec.ranking.auto.pool import with_newcomers
from kgrec.ranking.auto.ranker import Ranker, slopes_of

ITEMS = 3_000
lengths = pytest.mark.parametrize("length", [3, 60])


def parts_of(matrix):
    return read_only(matrix.indptr.astype(np.int64)), read_only(matrix.indices), read_only(matrix.data)


def history(length):
    random = np.random.default_rng(length)
    return random.choice(ITEMS, length, replace=False).astype(np.int32), random.random(
        (4, length), np.float32
    )


@lengths
def test_the_sparse_signals_and_their_best_items_are_those_of_dense_products(length):
    (items, readings), blend = (
        history(length),
        read_only(np.linspace(0.1, 1, 12, dtype=np.float32).reshape(3, 4)),
    )
    stacked = sp.random_array((3 * ITEMS, ITEMS), density=0.01, format="csr", dtype=np.float32, rng=0)
    found = sparse.spread(sparse.Matrices(*parts_of(stacked)), items, readings, blend)
    assert (len(found.keys) < ITEMS) == (length == 3)

    products = np.vstack([readings @ stacked[matrix * ITEMS + items].toarray() for matrix in range(3)]).T
    expected = products / np.sqrt((products**2).mean(axis=0))
    every = np.arange(ITEMS, dtype=np.int32)
    assert sparse.scaled_totals(found, ITEMS, every) == approx(expected, rel=1e-4)

    score = expected @ blend.ravel()
    order = np.argsort(-score).astype(np.int32)
    retrieved, hidden = order[[1, -1]], order[[0, 5]]
    rows, scores = sparse.joined_candidates(retrieved, found, hidden, ITEMS, 20)
    assert scores == approx(score[rows], rel=1e-4)
    assert 22 <= len(rows) <= 42
    assert sorted(rows) == sorted({*order[: len(rows) + 1], order[-1]} - {*hidden})


@lengths
def test_shared_facts_are_weighted_by_squared_rarity(length):
    (items, readings), facts = history(length), 1_000
    having = sp.random_array((ITEMS, facts), density=0.02, format="csr", rng=0)
    idf = read_only(np.linspace(0.5, 3, facts, dtype=np.float32))
    rows, dense = np.arange(200, dtype=np.int32), having.toarray() > 0
    dense[[*items[1::2], 7], -1] = True  # a fact of every disliked item
    having = sp.csr_array(dense)
    verdicts = np.resize(np.float32([1, -1]), length)
    found = fact_overlap(*parts_of(having)[:2], idf, items, readings, verdicts, rows)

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
    assert found[:, [0, 2]] == approx(np.column_stack([whole, aversion]), abs=1e-4)


def test_the_ranker_and_its_slopes_are_those_of_its_formula():
    random = np.random.default_rng(0)
    weights = Ranker(*(random.standard_normal(shape) for shape in (11, (11, 5), 5, 5)))
    features = random.standard_normal((7, 11), np.float32)

    def formula(x):
        return x @ weights.linear + np.maximum(x @ weights.inner + weights.bias, 0) @ weights.outer

    assert weights.scores(features) == approx(formula(features), abs=1e-4)
    nudged = np.column_stack([formula(features + step) - formula(features) for step in 1e-6 * np.eye(11)])
    assert slopes_of(Ranker.stored_in(weights.arrays()), features) == approx(nudged / 1e-6, abs=1e-3)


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
    found = opinions_of(history, feedback, Scale(1, 5))
    assert found.items.tolist() == list(expected)
    assert found.weights == approx([weight for weight, _ in expected.values()])


def test_a_new_item_takes_the_place_and_the_score_that_its_vector_earns():
    notes, vectors = np.float32([3, 2, 1, 1]), np.float32([[2.5], [0.5], [9], [2.5]])  # three bars, a query
    found = with_newcomers(
        np.int32([0, 1, 2]),
        np.float32([30, 20, 10]),
        notes,
        np.int32([3, 4, 5, 6]),
        vectors,
        np.int32(range(7, 0, -1)),
    )
    assert [column.tolist() for column in found] == [[5, 0, 6, 3, 1, 2], [30, 30, 20, 20, 20, 10]]
