from dataclasses import replace

import numpy as np
import pytest
import torch
from support.world import favourite, genre_of, planted_snapshot, snapshot_of

from kgrec.ranking.kdgat.encoder import UserEncoder
from kgrec.ranking.kdgat.network import UserNode
from kgrec.schema.recipes.request import TrainingRequest
from kgrec.training.engine import checkpoints
from kgrec.training.engine.holdout import hold_out
from kgrec.training.engine.plan import make_plan
from kgrec.training.engine.run import Diverged, Run
from kgrec.training.kdgat.objective import Material
from kgrec.training.kdgat.trainer import Trainer
from kgrec.training.pipeline import train

SMALL = {"contrast_batch": 64, "queue_length": 128, "dimensions": 16}
QUICK = {"default": SMALL | {"steps": 30}, "paper": SMALL | {"epochs": 40, "learning_rate": 0.03}}
presets = pytest.mark.parametrize("preset", QUICK)


def trainer_for(snapshot, preset, run=None, **changes):
    recipe = (
        TrainingRequest(preset=preset, only="ranking", settings=QUICK[preset] | changes).recipes().ranking
    )
    plan = make_plan(
        recipe, len(snapshot.user_ids), len(snapshot.item_ids), len(snapshot.log.events), warm=False
    )
    return Trainer(snapshot, recipe, plan, run or Run())


def fitted(snapshot, preset, run=None, **changes):
    trainer = trainer_for(snapshot, preset, run, **changes)
    trainer.fit(hold_out(snapshot, 0))
    trainer.refit()
    return trainer.export()


def top_lists(snapshot, part, k):
    scores = part.arrays["user_vectors"] @ part.arrays["item_vectors"].T
    scores[snapshot.log.users, snapshot.log.events.items] = -np.inf
    return dict(zip(snapshot.user_ids, np.array(snapshot.item_ids)[np.argsort(-scores)[:, :k]], strict=True))


@pytest.mark.parametrize(
    ("preset", "changes"), [("default", {}), ("default", {"negatives": 40}), ("paper", {})]
)
def test_it_finds_planted_taste_with_no_graph_at_all(preset, changes):
    snapshot = replace(planted_snapshot(), triples=[], item_attributes={}, user_attributes={})
    lists = top_lists(snapshot, fitted(snapshot, preset, **changes), 5)
    assert (
        np.mean([genre_of(item) == favourite(user) for user, items in lists.items() for item in items]) > 0.85
    )


def test_the_graph_joins_items_that_interactions_do_not():
    # Each user buys four items of one brand, and no two users share an item.
    pairs = [(f"u{n}", f"{n % 8}-{n}-{item}") for n in range(80) for item in range(4)]
    facts = [(item, "made_by", f"brand {genre_of(item)}") for _, item in pairs]

    def share_right(snapshot):
        lists = top_lists(snapshot, fitted(snapshot, "default", dimensions=64, learning_rate=0.005), 5)
        return np.mean(
            [int(genre_of(item)) == int(user[1:]) % 8 for user, items in lists.items() for item in items]
        )

    assert share_right(snapshot_of(pairs, triples=facts)) > 0.4
    assert share_right(snapshot_of(pairs)) < 0.2


@presets
@pytest.mark.parametrize("layers", [1, 2])
def test_serving_encodes_a_history_exactly_as_training_does(preset, layers):
    snapshot = planted_snapshot()
    part = fitted(snapshot, preset, layers=layers, steps=8, layer_rate=1, readout_units=8 * (layers - 1))
    encoder = UserEncoder(part)
    assert part.arrays["a"].any()
    for row in (0, 17, 299):
        user_id, items = snapshot.user_ids[row], np.unique(snapshot.log.of(row).items)
        node = encoder.node(user_id, snapshot.user_attributes[user_id])
        vector = encoder.encode(node, items, np.ones(len(items), np.float32))
        assert vector == pytest.approx(part.arrays["user_vectors"][row], abs=1e-5)


@presets
def test_influence_is_what_a_score_loses_without_a_light_item(preset):
    encoder = UserEncoder(fitted(planted_snapshot(), preset, steps=8, layer_rate=1, readout_units=8))
    node, items = UserNode(-1, np.empty(0, np.int32)), np.arange(0, 100, 20, dtype=np.int32)
    with_it, without = (np.float32([weight, 1, 1, 1, 1]) for weight in (0.01, 0))
    lost = encoder.item_vectors @ (
        encoder.encode(node, items, with_it) - encoder.encode(node, items, without)
    )
    estimated = encoder.influence(node, items, with_it, encoder.item_vectors)[:, 0]
    assert estimated == pytest.approx(lost, abs=0.05 * float(np.abs(lost).max()))


@presets
def test_the_seed_decides_the_model(preset):
    snapshot = planted_snapshot()
    torch.set_num_threads(2)
    first, again, other = (
        fitted(snapshot, preset, Run(seed=seed), steps=9).arrays["item_vectors"] for seed in (1, 1, 2)
    )
    torch.set_num_threads(1)
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


@presets
def test_every_part_of_the_network_learns_and_the_key_encoder_follows(preset):
    snapshot = planted_snapshot()
    trainer = trainer_for(snapshot, preset, momentum=0.9, auxiliary_every=1)
    material, contrast = Material(trainer.graph, trainer.recipe, trainer.plan, 1), trainer.objective.contrast
    for number in range(3):
        trainer.step(material, number)
    query, key = (encoder.kg.node_emb.weight.clone() for encoder in (trainer.encoder, contrast.key_encoder))
    trainer.step(material, 3)
    idle = {
        name
        for name, weight in trainer.encoder.named_parameters()
        if weight.grad is None or not weight.grad.any()
    }
    assert idle == ({"item_bias"} if preset == "paper" else set())
    torch.testing.assert_close(contrast.key_encoder.kg.node_emb.weight, 0.9 * key + 0.1 * query)
    assert (contrast.user_queue.owners >= 0).all() and (contrast.item_queue.owners >= 0).all()


@pytest.mark.parametrize(("stage", "share"), [("Training", 0.5), ("Refitting", 0.5)])
def test_a_resumed_run_ends_with_the_same_model_in_fewer_steps(monkeypatch, stage, share):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
    snapshot, shelf, whole, resumed = planted_snapshot(), {}, [], []

    def die(name, done):
        if name.startswith(stage) and done >= share:
            raise KeyboardInterrupt

    expected = fitted(snapshot, "default", Run(report=lambda *step: whole.append(step)), steps=12)
    with pytest.raises(KeyboardInterrupt):
        fitted(snapshot, "default", Run(report=die, shelf=shelf), steps=12)
    found = fitted(snapshot, "default", Run(report=lambda *step: resumed.append(step), shelf=shelf), steps=12)
    assert np.array_equal(found.arrays["item_vectors"], expected.arrays["item_vectors"])
    assert resumed[0][0].startswith(stage) and resumed == whole[-len(resumed) :] != whole


def test_divergence_is_an_error_and_not_a_model():
    with pytest.raises(Diverged):
        fitted(planted_snapshot(), "default", learning_rate=1e6)


@presets
@pytest.mark.parametrize(
    "pairs", [[("ana", "tea")], [("ana", "tea"), ("ana", "jam"), ("bo", "tea"), ("bo", "jam")]]
)
def test_the_least_data_still_trains(preset, pairs):
    request = TrainingRequest(preset=preset, settings={"ranking.steps": 2})
    outcome = train(snapshot_of(pairs, timed=True), request, Run())
    assert np.isfinite(outcome.parts["kdgat"].arrays["item_vectors"]).all()
    assert outcome.parts["ranker"].info["scale"] == (1, 5)
    assert "rating model was skipped" in " ".join(outcome.notes)
