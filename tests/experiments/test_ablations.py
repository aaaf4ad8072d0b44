import math

import numpy as np
import pytest
import torch
from pydantic import ValidationError

from kgrec.schema.recipes.request import TrainingRequest
from kgrec.training.engine.plan import make_plan
from kgrec.training.engine.run import Run
from kgrec.training.graph.adjacency import Adjacency
from kgrec.training.graph.attention import attend
from kgrec.training.graph.static_attention import StaticAttention
from kgrec.training.graph.transr import TransR
from kgrec.training.kdgat.moco import in_batch_info_nce
from kgrec.training.kdgat.objective import Material
from kgrec.training.kdgat.trainer import Trainer


@torch.no_grad()
def test_static_attention_is_kgats_and_stays_until_it_is_refreshed():
    kg, nodes = TransR(5, 4, 6, 3), torch.tensor([4, 2])
    triples = [(0, 0, 1), (0, 1, 2), (0, 3, 3), (1, 2, 0), (1, 0, 4)]  # relations 2 and 3 are inverses
    edges, attention = Adjacency.of(2, *np.array(triples).T, np.ones(5)), StaticAttention(kg)
    e = kg.node_emb.weight

    def by_hand(head):
        scores, own = [], [(r, t) for h, r, t in triples if h == head]
        for r, t in own:
            w, shift = kg.projections[r % 2], kg.rel_emb.weight[r % 2] * (1 if r < 2 else -1)
            scores.append((e[t] @ w) @ torch.tanh(e[nodes[head]] @ w + shift))
        return torch.stack(scores).softmax(dim=0) @ e[[t for _, t in own]]

    before = attention(edges, nodes)
    e.normal_()
    assert torch.equal(attention(edges, nodes), before)
    attention.refresh(kg)
    heard = attend(edges, attention(edges, nodes), attention.flat(), e)
    torch.testing.assert_close(heard, torch.stack([by_hand(0), by_hand(1)]))


def test_in_batch_negatives_by_hand_leave_out_the_same_node():
    vectors = torch.tensor([[1.0, 0], [1, 0], [0, 1]])
    twins, other = math.log(1 + math.exp(-2)), math.log(1 + 2 * math.exp(-2))
    loss = in_batch_info_nce(vectors, vectors, torch.tensor([7, 7, 8]), 0.5)
    assert loss == pytest.approx((2 * twins + other) / 3)


@pytest.mark.parametrize(
    ("change", "parts"),
    [
        ({}, {"attention", "projection", "contrast"}),
        ({"attention": "static"}, {"projection", "contrast"}),
        ({"moco": False}, {"attention", "projection"}),
        ({"projection": False}, {"attention", "contrast"}),
    ],
)
def test_each_switch_takes_out_its_own_part(recipe, split, change, parts):
    recipe = recipe.model_copy(update=change | {"layers": 2})
    trainer = Trainer(
        split.test.visible, recipe, plan := make_plan(recipe, 300, 180, 2700, warm=False), Run()
    )
    material = Material(trainer.graph, recipe, plan, 1)
    for number in range(2):
        trainer.step(material, number)
    weights = trainer.encoder.named_parameters()
    active = {
        name.partition(".")[0] for name, weight in weights if weight.grad is not None and weight.grad.any()
    }
    assert active | {name for name, _ in trainer.objective.named_children()} == {
        "encoder",
        "kg",
        "layers",
        *parts,
    }


def test_static_attention_is_refused_for_serving():
    with pytest.raises(ValidationError, match="cannot be served"):
        TrainingRequest(settings={"ranking.attention": "static"})
