import math

import numpy as np
import pytest
import torch
from torch import nn

from kgrec.training.graph.transr import TransR
from kgrec.training.kdgat.layers import BiInteraction, NormedProjection
from kgrec.training.kdgat.losses import SumOfExponentials, bpr_loss, softmax_loss
from kgrec.training.kdgat.moco import Queue, info_nce
from kgrec.training.kdgat.pairs import Pairs
from kgrec.training.kdgat.sampling import NegativeSampler, TripleSampler


def test_bpr_by_hand():
    users, items = torch.tensor([[1.0, 2], [1, 1]]), torch.tensor([[2.0, 1], [0, 0], [1, 1]])
    pairs = Pairs(*torch.tensor([[0, 1], [0, 1], [2, 2]]), valid=torch.tensor([1.0, 0]))
    assert bpr_loss(users, items, pairs) == pytest.approx(math.log(1 + math.exp(-1)))


def test_the_hand_written_softmax_equals_cross_entropy_with_visible_items_masked():
    torch.manual_seed(0)
    users, items = torch.randn(3, 4, requires_grad=True), torch.randn(6, 4, requires_grad=True)
    visible, (owners, hidden) = [(0, 1), (1, 0), (1, 5)], torch.tensor([[0, 0, 1], [2, 3, 4]])
    logits = users @ items.T
    masked = logits.index_put(tuple(torch.tensor(visible).T), torch.tensor(-math.inf))
    expected = nn.functional.cross_entropy(masked[owners], hidden)
    left_out = torch.tensor(
        [user * 6 + item for user, item in visible] + (owners * 6 + hidden).tolist() + [18]
    )
    found = softmax_loss(
        SumOfExponentials.apply(users, items, left_out), logits[owners, hidden], owners, torch.ones(3)
    )
    torch.testing.assert_close(found, expected)
    gradients = [torch.autograd.grad(loss, (users, items), retain_graph=True) for loss in (found, expected)]
    torch.testing.assert_close(*gradients)


def test_sampled_negatives_estimate_the_whole_sum_without_bias():
    sampler, noise = NegativeSampler(np.arange(200) ** 2, 20), torch.Generator().manual_seed(0)
    terms = torch.linspace(1, 5, 200)
    estimates = [
        (terms[rows] / chance.exp()).sum() for rows, chance in (sampler.draw(noise) for _ in range(3000))
    ]
    assert torch.stack(estimates).mean() == pytest.approx(terms.sum().item(), rel=0.02)


def test_info_nce_by_hand_leaves_out_the_positives_own_old_key():
    queue = Queue(3, 2)
    queue.push(torch.tensor([[0.0, 1], [-1, 0], [1, 0]]), torch.tensor([1, 2, 7]))
    query = torch.tensor([[1.0, 0]])
    expected = -math.log(math.exp(2) / (math.exp(2) + math.exp(0) + math.exp(-2)))
    assert info_nce(query, query, torch.tensor([7]), queue, 0.5) == pytest.approx(expected, rel=1e-5)


def test_info_nce_has_the_gradient_of_cross_entropy():
    torch.manual_seed(0)
    queue, queries, positives = Queue(7, 4), torch.randn(3, 4, requires_grad=True), torch.randn(3, 4)
    logits = torch.cat([(queries * positives).sum(dim=1, keepdim=True), queries @ queue.keys.T], dim=1) / 0.5
    losses = (
        info_nce(queries, positives, torch.arange(3), queue, 0.5),
        nn.functional.cross_entropy(logits, torch.zeros(3).long()),
    )
    torch.testing.assert_close(*(torch.autograd.grad(loss, queries) for loss in losses))


def test_the_queue_is_first_in_first_out():
    queue = Queue(3, 1)
    for owners in ([1, 2], [3, 4]):
        queue.push(torch.tensor(owners)[:, None].float(), torch.tensor(owners))
    assert queue.owners.tolist() == queue.keys.ravel().tolist() == [3, 4, 1]


def test_transr_equals_its_formula():
    torch.manual_seed(0)
    model = TransR(9, 2, 4, 3)
    heads, tails, wrong = torch.randint(9, (3, 2, 5))
    relations = torch.tensor([1, 0])

    def g(h, r, t):
        e, w = model.node_emb.weight, model.projections[r]
        return ((e[h] @ w + model.rel_emb.weight[r] - e[t] @ w) ** 2).sum()

    margins = [
        g(heads[i, j], r, wrong[i, j]) - g(heads[i, j], r, tails[i, j])
        for i, r in enumerate(relations)
        for j in range(5)
    ]
    torch.testing.assert_close(
        model.ranking_loss(heads, relations, tails, wrong), -torch.stack(margins).sigmoid().log().mean()
    )


def test_triples_are_drawn_uniformly_and_in_groups_of_one_relation():
    triples = np.array([[0, 2, 1], [1, 2, 2], [2, 2, 3], [5, 0, 6]])
    sampler, noise, drawn = TripleSampler(triples, 7, 64), torch.Generator().manual_seed(0), []
    for heads, relations, tails, _ in (sampler.draw(noise) for _ in range(200)):
        drawn.append(torch.stack([heads, relations[:, None].expand_as(heads), tails], dim=-1).reshape(-1, 3))
    found, counts = torch.cat(drawn).unique(dim=0, return_counts=True)
    assert found.tolist() == triples.tolist()
    assert (counts / counts.sum()).tolist() == pytest.approx([0.25] * 4, abs=0.03)


@pytest.mark.parametrize("rank", [None, 2])
def test_the_attentions_projection_equals_layer_norm_and_then_w(rank):
    torch.manual_seed(0)
    layer, e = NormedProjection(6, 3, rank), torch.randn(5, 6) + 1
    nn.init.normal_(layer.up)
    transformed = (layer.down(e) if rank else e) @ layer.up
    torch.testing.assert_close(layer(e), nn.functional.layer_norm(e + transformed, (6,)) @ layer.w)


@pytest.mark.parametrize(("slope", "expected"), [(1, [4 + 6, -3 - 8]), (0.5, [4 + 6, -1.5 - 4])])
def test_bi_interaction_by_hand(slope, expected):
    layer = BiInteraction(2, slope)
    layer.w2.data = 2 * torch.eye(2)
    assert layer(torch.tensor([[1.0, 1]]), torch.tensor([[3.0, -4]]))[0].tolist() == expected
