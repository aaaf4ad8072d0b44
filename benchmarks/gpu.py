"""Checks CUDA against the CPU, and times a training step beside a plain PyG implementation.

It exits with an error if a check fails. For whole trainings, run ranking.py and ratings.py on the GPU.
"""

import argparse
import time
from pathlib import Path
from unittest.mock import patch

import torch
from measuring import fresh_home
from plain_pyg import plain_step

from kgrec.schema.recipes.request import TrainingRequest
from kgrec.settings import Settings
from kgrec.store import snapshots
from kgrec.store.database import Database
from kgrec.training.engine.plan import make_plan
from kgrec.training.engine.run import Run
from kgrec.training.graph import attention
from kgrec.training.graph.collaborative import CollaborativeGraph
from kgrec.training.kdgat.objective import Material
from kgrec.training.kdgat.trainer import Trainer
from kgrec.training.ratings import lstm, triples
from kgrec.training.ratings.descent import descend
from kgrec.training.ratings.fit import fit_ratings

CPU, CUDA = torch.device("cpu"), torch.device("cuda")
WARM_UP, TIMED = 9, 40


def trainer_on(device, snapshot, preset):
    recipe = TrainingRequest(preset=preset).recipes().ranking
    plan = make_plan(
        recipe, len(snapshot.user_ids), len(snapshot.item_ids), len(snapshot.log.events), warm=False
    )
    return Trainer(snapshot, recipe, plan, Run(device))


def largest_error(found, expected):
    return max(
        float((a.detach().cpu() - b.detach()).abs().max() / b.detach().abs().max())
        for a, b in zip(found, expected, strict=True)
    )


def attention_error(trainer):
    """Values and gradients on the real graph, with random inputs and a third of the edges dropped."""
    graph, results = trainer.graph, []
    edges = graph.edges(graph.node_count).to(CPU)
    weights = edges.weights * (torch.rand(len(edges)) > 0.3)
    shapes = [(graph.node_count, 12)] * 2 + [(graph.relation_count, 12), (12,)] + [(graph.node_count, 50)] * 2
    *inputs, upstream = map(torch.randn, shapes)
    for device in (CUDA, CPU):
        moved = [tensor.to(device).requires_grad_() for tensor in inputs]
        out = attention.attend(edges.to(device), weights.to(device), attention.Scoring(*moved[:4]), moved[4])
        results.append([out, *torch.autograd.grad(out, moved, upstream.to(device))])
    return largest_error(*results)


def embedding_error(trainer, snapshot, preset):
    """The same trained weights, run on each device."""
    on_cpu = trainer_on(CPU, snapshot, preset)
    on_cpu.encoder.load_state_dict(trainer.encoder.state_dict())
    exports = [each.export().arrays for each in (trainer, on_cpu)]
    return largest_error(
        *([torch.from_numpy(e[name]) for name in ("user_vectors", "item_vectors")] for e in exports)
    )


def cost_of(step, forbid_waiting):
    for number in range(WARM_UP):
        step(number)
    torch.cuda.synchronize()
    torch.cuda.reset_peak_memory_stats()
    torch.cuda.set_sync_debug_mode("error" if forbid_waiting else "default")
    start = time.perf_counter()
    for number in range(TIMED):
        step(number)
    torch.cuda.set_sync_debug_mode("default")
    torch.cuda.synchronize()
    milliseconds = (time.perf_counter() - start) / TIMED * 1000
    return f"{milliseconds:.1f} ms, {torch.cuda.max_memory_allocated() >> 20:,} MB"


def measure(snapshot, preset):
    trainer = trainer_on(CUDA, snapshot, preset)
    material = Material(trainer.graph, trainer.recipe, trainer.plan, 1)
    for name, has_triton in (("PyG form", False), ("Triton", True))[: 1 + attention.HAS_TRITON]:
        with patch.object(attention, "HAS_TRITON", has_triton):
            cost = cost_of(lambda number: trainer.step(material, number), forbid_waiting=True)
            errors = attention_error(trainer), embedding_error(trainer, snapshot, preset)
        print(f"{preset}, {name}: a step takes {cost}, with no host synchronisation")
        print(f"  against the CPU: attention differs by {errors[0]:.1e}, embeddings by {errors[1]:.1e}")
        if not all(error < 1e-3 for error in errors):
            raise SystemExit("CUDA and the CPU disagree.")
    whole = CollaborativeGraph(trainer.knowledge, snapshot.log, len(snapshot.item_ids), True, CUDA)
    step = plain_step(whole, trainer.plan, trainer.recipe.objective)
    print(f"{preset}, plain PyG: a step takes {cost_of(step, forbid_waiting=False)}", flush=True)


def measure_ratings(snapshot):
    def watched(loss, optimizer, *rest):
        def step(_):
            optimizer.zero_grad()
            loss().backward()
            optimizer.step()

        print(f"ratings, {rest[1]}: a step takes {cost_of(step, forbid_waiting=True)}, never waiting")
        return descend(loss, optimizer, *rest)

    recipe = TrainingRequest().recipes().ratings
    with patch.object(lstm, "descend", watched), patch.object(triples, "descend", watched):
        fit_ratings(snapshot, recipe, Run(CUDA), None)
    for device in (CUDA, CPU):
        start = time.perf_counter()
        metrics = fit_ratings(snapshot, recipe, Run(device), None).metrics
        print(f"ratings on {device}: {time.perf_counter() - start:.1f} s, {dict(metrics)}")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("interactions", type=Path)
parser.add_argument("data", type=Path, help="A folder with the items, users and triples.")
parser.add_argument("--ratings", action="store_true", help="Check the rating model instead.")
arguments = parser.parse_args()
if not torch.cuda.is_available():
    raise SystemExit("torch finds no GPU.")
print(torch.cuda.get_device_name(), "torch", torch.__version__)
with fresh_home() as home:
    home.load(arguments.interactions, arguments.data)
    stored = snapshots.read(Database.open(Settings(home=home.folder)))
if arguments.ratings:
    measure_ratings(stored)
else:
    measure(stored, "default")
    measure(stored, "paper")
