import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kgrec.training.graph.adjacency import Adjacency
from kgrec.training.graph.attention import Scoring, attend, attend_anywhere


def random_case(seed, heads, nodes, edge_count, spread=1.0):
    random = np.random.default_rng(seed)
    columns = (random.integers(limit, size=edge_count) for limit in (heads, 3, nodes))
    edges = Adjacency.of(heads, *columns, random.choice([0, 1, 1, 7.0], edge_count))
    shapes = [(heads, 5), (nodes, 5), (3, 5), (5,), (nodes, 9)]
    inputs = [
        torch.tensor(random.normal(size=shape) * spread, dtype=torch.float32, requires_grad=True)
        for shape in shapes
    ]
    return edges, inputs, torch.tensor(random.normal(size=(heads, 9)), dtype=torch.float32)


def value_and_gradients(function, edges, inputs, upstream):
    out = function(edges, edges.weights, Scoring(*inputs[:4]), inputs[4])
    return [out, *torch.autograd.grad(out, inputs, upstream)]


@given(st.integers(0, 1000), st.integers(1, 150), st.integers(1, 40), st.integers(0, 400))
def test_the_kernel_equals_the_pyg_form_in_values_and_gradients(seed, heads, nodes, edge_count):
    case = random_case(seed, heads, nodes, edge_count)
    for fused, plain in zip(
        value_and_gradients(attend, *case), value_and_gradients(attend_anywhere, *case), strict=True
    ):
        torch.testing.assert_close(fused, plain, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("function", [attend, attend_anywhere])
def test_worked_example(function):
    # Head 0 hears tail 0 (z = 1), tail 1 twice (z = −5, so a score of −1) and a dropped edge.
    edges = Adjacency.of(2, np.zeros(3, int), np.zeros(3, int), np.arange(3), np.array([1.0, 2.0, 0.0]))
    scoring = Scoring(
        torch.full((2, 1), 0.5), torch.tensor([[0.0], [-6.0], [9.0]]), torch.full((1, 1), 0.5), torch.ones(1)
    )
    out = function(edges, edges.weights, scoring, torch.tensor([[10.0], [20.0], [999.0]]))
    expected = (10 * math.e + 20 * 2 / math.e) / (math.e + 2 / math.e)
    assert out.ravel().tolist() == pytest.approx([expected, 0])


def test_huge_scores_do_not_overflow():
    assert all(
        tensor.isfinite().all() for tensor in value_and_gradients(attend, *random_case(0, 10, 10, 100, 300))
    )


def test_the_kernel_gives_the_same_bits_on_any_number_of_threads():
    import numba

    case, results = random_case(0, 500, 300, 20_000), []
    for threads in (1, numba.config.NUMBA_NUM_THREADS):
        numba.set_num_threads(threads)
        results.append(value_and_gradients(attend, *case))
    assert all(map(torch.equal, *results, strict=False))
