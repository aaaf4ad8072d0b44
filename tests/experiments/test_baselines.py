from dataclasses import replace

import numpy as np
import pytest
import torch
from support.world import snapshot_of

from kgrec.data.scale import Scale
from kgrec.schema.recipes.experiments import RANKING_BASELINES, RATING_BASELINES
from kgrec.training.baselines.contrastive import SimGCL, info_nce
from kgrec.training.baselines.fit import BASELINES
from kgrec.training.baselines.kgcn import KGCN
from kgrec.training.baselines.lightgcn import LightGCN
from kgrec.training.baselines.ratings import predict_with
from kgrec.training.engine import checkpoints
from kgrec.training.engine.plan import make_plan
from kgrec.training.engine.run import Run
from kgrec.training.experiments.trials import rank
from kgrec.training.graph.collaborative import CollaborativeGraph
from kgrec.training.graph.knowledge import build_knowledge

PAIRS = [("ana", "jam"), ("ana", "tea"), ("bo", "tea"), ("cy", "rye"), ("cy", "tea")]
FACTS = [("jam", "is", "sweet"), ("shop", "sells", "jam"), ("tea", "is", "hot")]


@pytest.fixture
def tiny(recipe):
    snapshot = snapshot_of(PAIRS, triples=FACTS)
    graph = CollaborativeGraph(build_knowledge(snapshot, False), snapshot.log, 3, True, torch.device("cpu"))
    return graph, make_plan(recipe, 3, 3, 5, warm=False)


@pytest.mark.parametrize("name", RANKING_BASELINES)
def test_each_finds_planted_taste(name, recipe, split):
    # By chance recall is 0.06, by popularity 0.1, and by a guess within the user's genre 0.4.
    assert rank(name, recipe, split, Run())["recall"].mean() > 0.35


def test_the_candidate_that_validates_best_is_kept(monkeypatch, recipe, split):
    def frozen(graph, plan):
        model = LightGCN(graph, plan)
        for weight in model.parameters():
            weight.register_hook(torch.zeros_like)
        return model

    monkeypatch.setitem(BASELINES, "several", [frozen, LightGCN, frozen])
    several, alone = (rank(name, recipe, split, Run())["ndcg"] for name in ("several", "LightGCN"))
    assert np.array_equal(several, alone)


@pytest.mark.parametrize("baseline", ["KGAT", None])
def test_static_attention_resumes_within_an_epoch(monkeypatch, recipe, split, baseline):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
    recipe, shelf, losses = recipe.model_copy(update={"epochs": 3, "attention": "static"}), {}, []

    def die(_, done):
        if done > 0.4:  # one step into the second epoch of three
            raise KeyboardInterrupt

    def note(curve, step, value):
        losses.extend([(step, value)] * (curve == "loss"))

    rank(baseline, recipe, split, Run(plot=note))
    with pytest.raises(KeyboardInterrupt):
        rank(baseline, recipe, split, Run(report=die, shelf=shelf))
    rank(baseline, recipe, split, Run(plot=note, shelf=shelf))
    assert losses[3:] == losses[1:3]


def test_lightgcn_equals_the_dense_convolution_and_so_does_its_gradient(tiny):
    model = LightGCN(*tiny)
    edges = torch.tensor([[0, 0, 1, 2, 2], [3, 5, 5, 4, 5]])
    edges, start = torch.cat([edges, edges.flip(0)], dim=1), torch.cat([model.users, model.items])
    adjacency = torch.zeros(len(start), len(start)).index_put((*edges,), torch.tensor(1.0))
    roots = adjacency.sum(dim=1).clamp(min=1).sqrt()
    normalised = adjacency / roots / roots[:, None]
    first = normalised @ start
    outputs = model.encode(model.edge_weights), (start + first + normalised @ first) / 3
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(e.pow(3).sum(), model.items) for e in outputs))


def test_simgcls_noise_has_length_epsilon_and_keeps_to_the_orthant(tiny):
    e = torch.randn(5, 16)
    shift = SimGCL(*tiny, weight=0.1).perturbed(e, torch.Generator()) - e
    torch.testing.assert_close(shift.norm(dim=1), torch.full((5,), 0.1))
    assert (shift * e >= 0).all()


def test_the_baselines_info_nce_is_cross_entropy():
    queries, keys = torch.nn.functional.normalize(torch.randn(2, 5, 4), dim=2)
    expected = torch.nn.functional.cross_entropy(queries @ keys.T / 0.2, torch.arange(5), reduction="none")
    torch.testing.assert_close(info_nce(queries, keys, keys, 0.2), expected)


@torch.no_grad()
def test_kgcn_scores_by_its_formula_over_true_neighbours(tiny):
    graph, model = tiny[0], KGCN(*tiny)
    model.b.normal_()
    names = [{graph.knowledge.nodes[node] for node in row[1:]} for row in model.nearby]
    assert names == [{"sweet", "shop"}, {"rye"}, {"hot"}]
    scores = model.scorer()(model.everyone)
    for user, u in enumerate(model.users):
        for item in range(3):
            shares = (model.relations[model.links[item]] @ u).softmax(dim=0)
            mixed = model.entities[item] + shares @ model.entities[model.nearby[item, 1:]]
            torch.testing.assert_close(scores[user, item], u @ torch.tanh(mixed @ model.w + model.b))


@pytest.mark.parametrize("name", RATING_BASELINES)
def test_surprise_learns_planted_biases_on_a_scale_below_zero(name):
    pytest.importorskip("surprise")
    log = snapshot_of([(f"u{user}", f"i{item}") for user in range(40) for item in range(40)]).log
    ratings = (log.users % 2 + log.events.items % 3 - 2).astype(np.float32)
    log = replace(log, events=replace(log.events, ratings=ratings))
    hide = np.random.default_rng(0).random(len(ratings)) < 0.1
    predicted = predict_with(name, log.where(~hide), log.where(hide), Scale(-2, 1), seed=0)
    assert np.abs(predicted - ratings[hide]).mean() < 0.3  # the mean is 0.8 off
