"""Equations 2 to 4, against arithmetic worked by hand and a naive loop."""

import numpy as np
import pytest
from pytest import approx
from support.raters import one_rater

from kgrec.kernels.arrays import offsets_of, read_only
from kgrec.rating.neighbours import Neighbours
from kgrec.rating.raters import NOBODY, ragged

# Rows are users and columns items; 0 is no rating. Their means are 4, 2, 3 and 4.
RATINGS = np.array([[5, 3, 0, 4, 4], [1, 0, 0, 0, 3], [0, 0, 1, 0, 5], [0, 4, 4, 0, 0]])
VECTORS = np.array([[0.6, 0.8], [1.0, 0.0], [-0.8, 0.6], [0.0, 1.0]])
# The asker rated items 0 and 1, and their vector points along (0.8, 0.6).
RATED, VECTOR, TARGET = np.array([0, 1], np.int32), np.array([4, 3], np.float32), 4


def neighbours_of(ratings, vectors, count, similarity="larger", damping=0.0):
    items, users = np.nonzero(ratings.T)
    sizes = (ratings > 0).sum(axis=1)
    arrays = {
        "rater_offsets": offsets_of(np.bincount(items, minlength=ratings.shape[1])),
        "raters": users.astype(np.int32),
        "rater_ratings": ratings[users, items].astype(np.float32),
        "rater_deviations": (ratings[users, items] - (ratings.sum(axis=1) / sizes)[users]).astype(np.float32),
        "user_sizes": sizes.astype(np.float32),
        "user_centre": np.zeros(vectors.shape[1], np.float32),
        "user_vectors": vectors.astype(np.float32),
    }
    return Neighbours({name: read_only(array) for name, array in arrays.items()}, count, similarity, damping)


def deviation(count, own_row=NOBODY, **options):
    neighbours = neighbours_of(RATINGS, VECTORS, count, **options)
    return neighbours.deviations(one_rater(RATED, stored_row=own_row), VECTOR[None], ragged([[TARGET]]))[0]


def test_equation_2_is_shared_items_over_the_root_of_both_counts():
    shared, _ = neighbours_of(RATINGS, VECTORS, 1).similarities(RATED, VECTOR, NOBODY).rankings
    assert shared == approx([2 / (2 * 4) ** 0.5, 1 / (2 * 2) ** 0.5, 0, 1 / (2 * 2) ** 0.5])


def test_equation_3_is_the_cosine():
    _, cosines = neighbours_of(RATINGS, VECTORS, 1).similarities(RATED, VECTOR, NOBODY).rankings
    assert cosines == approx([0.48 + 0.48, 0.8, -0.64 + 0.36, 0.6], abs=1e-6)


def test_equation_4_weighs_deviations_by_the_larger_similarity():
    # Users 0, 1 and 2 rated the target 0, 1 and 2 above their means; user 2's weight is max(0, −0.28).
    assert deviation(3) == approx((0.96 * 0 + 0.8 * 1) / (0.96 + 0.8))


def test_the_default_weight_is_the_damped_product():
    weights = 0.96**2 * 0.5**0.5, 0.8**2 * 0.5
    assert deviation(3, similarity="product", damping=0.05) == approx(weights[1] / (sum(weights) + 0.05))


def test_a_user_is_not_their_own_neighbour():
    assert deviation(1) == approx(0)
    assert deviation(1, own_row=0) == approx(1)


@pytest.mark.parametrize("count", [1, 7, 500])
def test_neighbours_are_the_union_of_the_top_by_each_similarity(count):
    random = np.random.default_rng(count)
    # Most items are popular enough to be kept as bits, of which there are two words, and every fifth is not.
    ratings = random.integers(1, 6, (200, 100)) * (
        random.random((200, 100)) < np.tile([0.5] * 4 + [0.02], 20)
    )
    ratings[:, 0] = 3
    vectors = random.normal(size=(200, 5))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    rated = {0, 2, 4, 5, 7, 9, 14, 78, 97, 98, 99}
    neighbours = neighbours_of(ratings, vectors, count)
    rater, vector = one_rater([*rated], stored_row=0), vectors[:1].astype(np.float32)
    similarities = neighbours.similarities(rater.items, vector[0], 0)
    together = neighbours.deviations(rater, vector, ragged([range(12)]))
    theirs = [set(np.flatnonzero(row)) for row in ratings]
    shared = [len(rated & items) / (len(rated) * len(items)) ** 0.5 for items in theirs]
    cosines = vectors @ vectors[0]
    for item in range(12):
        raters = [user for user in range(1, 200) if ratings[user, item]]
        tops = (sorted(raters, key=lambda user: -round(by[user], 6))[:count] for by in (shared, cosines))
        weights = {user: max(shared[user], cosines[user]) for top in tops for user in top}
        above = sum(w * (ratings[v, item] - ratings[v].sum() / len(theirs[v])) for v, w in weights.items())
        (alone,) = neighbours.deviations(rater, vector, ragged([[item]]))
        assert alone == together[item] == approx(above / sum(weights.values()), abs=1e-5)
        assert set(neighbours.of(similarities, item)[0]) == {user for user in weights if weights[user] > 0}
