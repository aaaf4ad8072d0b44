"""Each part of the model against an independent computation of the same thing."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from pytest import approx
from support.raters import one_rater

from kgrec.data.scale import infer_scale
from kgrec.kernels.arrays import read_only
from kgrec.rating.factors import NOISE_PRIOR, Factors
from kgrec.rating.graph import GraphCorrection
from kgrec.rating.raters import ragged
from kgrec.rating.sequence import USER_DAMPING, Lstm, digest
from kgrec.training.ratings.gibbs import Side
from kgrec.training.ratings.lstm import UserEncoder
from kgrec.training.ratings.triples import (
    TRANSLATIONS,
    TransH,
    TripleInputs,
    attribute_relations,
    chosen_attributes,
)


def mapped(**arrays):
    return {name: read_only(array) for name, array in arrays.items()}


def test_transh_projects_onto_the_hyperplane_before_it_translates():
    model = TransH(2, 1, 2)
    model.node_emb.weight.data = torch.tensor([[1.0, 5.0], [4.0, -2.0]])
    model.rel_emb.weight.data, model.normals.weight.data = (
        torch.tensor([[1.0, 1.0]]),
        torch.tensor([[0, 3.0]]),
    )
    first, second = torch.tensor([0]), torch.tensor([1])
    # h⊥ = (1, 0) and t⊥ = (4, 0), so h⊥ + d − t⊥ = (−2, 1).
    assert model(first, first, second).item() == approx(-5)
    assert model.implied_head(first, second).tolist() == [[3, -1]]


@pytest.mark.parametrize("name", TRANSLATIONS)
def test_a_triple_scores_by_the_distance_from_its_head_to_the_implied_one(name):
    torch.manual_seed(0)
    model, (heads, relations, tails) = TRANSLATIONS[name](9, 9, 4), torch.randint(9, (3, 20))
    placed = model.implied_head(relations, heads) + model.rel_emb(relations)
    distance = (placed - model.implied_head(relations, tails)).norm(dim=1) ** (1 if name == "transe" else 2)
    torch.testing.assert_close(model(heads, relations, tails), -distance)


def test_a_whole_set_of_genres_is_one_relation():
    catalogue = [{"genres": ["a", "b"]}, {"genres": ["b", "a"]}, {"genres": "a"}, {}]
    assert attribute_relations(catalogue, ["genres"]).ravel().tolist() == [0, 0, 1, 2]


def test_genres_and_director_come_first_and_other_attributes_stand_in():
    film = {"year": 1, "director": "d", "actors": "a", "genres": "g"}
    assert chosen_attributes([film], None) == ["genres", "director"]
    assert chosen_attributes([{"size": 1, "brand": "b"}, {"colour": "c", "brand": "b"}], None)[0] == "brand"
    assert chosen_attributes([{}], None) == []


def test_the_served_lstm_equals_torch():
    torch.manual_seed(0)
    random, levels = np.random.default_rng(0), np.float32([-1, 0, 1])
    biases, directions = random.normal(size=20).astype("f"), random.normal(0, 0.3, (20, 6)).astype("f")
    model = UserEncoder(
        TripleInputs(levels, torch.randn(20, 3, 4), torch.randn(20, 8), 0), biases, directions, 0.5
    )
    for parameter in model.lstm.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    items, chosen = random.permutation(20).astype(np.int32), random.integers(3, size=20)
    arrays = model.eval().arrays() | {"levels": levels, "item_biases": biases}
    served = Lstm(mapped(**arrays), window=15)
    unbiased = (levels[chosen] - biases[items])[-15:]
    columns = items[-15:], chosen[-15:], unbiased - unbiased.sum() / (15 + USER_DAMPING)
    expected = model(*(torch.tensor(np.pad(column, (0, 4)))[None] for column in columns), torch.tensor([15]))
    assert served.vector(items, levels[chosen]) == approx(expected[0].detach().numpy(), abs=1e-3)

    # A stored vector stands in only while the items, their ratings and their order are all the same.
    ratings, stored = levels[chosen], np.full((1, 6), 7, np.float32)
    served = Lstm(mapped(**arrays, user_digests=np.array([digest(items, ratings)]), user_states=stored), 15)
    assert (served.vectors(one_rater(items, ratings, 0)) == stored).all()
    for changed in ((items, -ratings), (items[::-1], ratings[::-1]), (items[1:], ratings[1:])):
        rater = one_rater(*changed, 0)
        assert (served.vectors(rater) == served.vector(rater.items, rater.ratings)).all()


def test_folding_in_a_user_equals_gaussian_process_regression():
    random = np.random.default_rng(0)
    biases, vectors, weights = (random.normal(0, 0.4, s).astype("f") for s in (90, (90, 40), (93, 40)))
    noise, ratings = random.uniform(0.3, 1, 90).astype("f"), random.normal(size=35).astype("f")
    rated, targets = np.arange(35, dtype=np.int32), np.arange(35, 90, dtype=np.int32)
    arrays = mapped(factor_biases=biases, factor_vectors=vectors, factor_noise=noise, factor_weights=weights)
    found = Factors(arrays).estimates(one_rater(rated, ratings), ragged([[1]]), ragged([targets]))

    means = biases + vectors @ (weights[rated].sum(axis=0) / 35**0.5 + weights[91] + weights[92])
    kernel, surprise = (vectors @ vectors.T).astype(float), ratings - means[rated]
    own, across = kernel[:35, :35], kernel[35:, :35]
    scale = (NOISE_PRIOR + surprise @ np.linalg.solve(own + np.diag(noise[rated]), surprise)) / (
        NOISE_PRIOR + 35
    )
    gain = across @ np.linalg.inv(own + scale * np.diag(noise[rated]))
    assert found.estimates == approx(means[targets] + gain @ surprise, abs=1e-4)
    assert found.variances == approx(np.diag(kernel[35:, 35:] - gain @ across.T), abs=1e-4)


def test_the_sampler_draws_from_the_exact_conditional(monkeypatch):
    random, copies = np.random.default_rng(0), 2000
    users, items = Side(copies, 3, 1e9, random), Side(200, 3, 1e9, random)
    ratings = random.normal(size=200).astype("f")
    users.observe(sp.csr_array(np.tile(ratings, (copies, 1))), [])
    monkeypatch.setattr(users, "_sample_prior", lambda errors: None)
    for _ in range(25):
        users.sweep(items, 2.0, threads=2)
    design = np.column_stack([items.rows[:, :2], np.ones(200)])
    covariance = np.linalg.inv(np.diag(users.precisions) + 2 * design.T @ design)
    mean = covariance @ (2 * design.T @ (ratings - items.rows[:, 2]))
    whitened = (users.rows - mean) @ np.linalg.cholesky(np.linalg.inv(covariance))
    assert whitened.mean(axis=0) == approx(np.zeros(3), abs=0.08)
    assert np.cov(whitened.T) == approx(np.eye(3), abs=0.1)


def test_a_shared_fact_carries_residuals_over():
    # Items 0 and 2 have fact 0, item 1 has both facts, and item 3 has none.
    facts = {"facts": np.uint32([0, 0, 1, 0]), "fact_weights": np.float32([1, 0.6, 0.8, 1])}
    graph = GraphCorrection(mapped(fact_offsets=np.array([0, 1, 3, 4, 4]), **facts))
    found = graph.corrections(one_rater([0, 1]), np.float32([1, -0.5]), ragged([[2, 3]]))
    assert found == approx([(1 - 0.6 * 0.5) / (1 + 1 + 0.36), 0])


@pytest.mark.parametrize(
    ("ratings", "expected"),
    [
        ([1, 2, 3, 4, 5, np.nan], (1, 5)),
        ([0.5, 3.5, 5], (0.5, 5)),
        ([1] + [10] * 50, (1, 10)),
        ([0] * 60 + [5, 7, 8, 8, 9, 10] * 6, (0, 10)),
        ([0] * 99 + [1], (0, 1)),
        ([-9.9, 0.1, 9.9], (-9.9, 9.9)),
        (range(0, 101, 5), (0, 100)),
        ([1, 2, 3, 4, 5] * 500 + [10], (1, 10)),
        ([1, 2, 3, 4, 5] * 500 + [1e15], (1, 5)),
        ([], None),
        ([np.nan], None),
        ([1, 1, 1], None),
        ([1, 40, 900, 125_471], None),
        (np.random.default_rng(0).geometric(0.4, 5000), None),
    ],
)
def test_a_scale_is_inferred_from_ratings_and_not_from_counts(ratings, expected):
    assert infer_scale(np.array(ratings, np.float32), None) == expected


def test_a_declared_scale_is_believed():
    assert infer_scale(np.float32([1, 40, 900]), (0, 1000)) == (0, 1000)
