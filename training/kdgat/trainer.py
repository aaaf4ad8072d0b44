"""Trains ML-KDGATMoco: fit while validating, then refit briefly on every event."""

import math
from functools import partial

import torch
from torch import Tensor

from kgrec.bundle.format import Part
from kgrec.data.snapshot import Snapshot
from kgrec.schema.recipes.ranking import RankingRecipe
from kgrec.training.engine import distributed
from kgrec.training.engine.holdout import Holdout
from kgrec.training.engine.loop import Loop
from kgrec.training.engine.plan import Plan
from kgrec.training.engine.run import Run
from kgrec.training.engine.validation import Scorer, Validation
from kgrec.training.graph.collaborative import CollaborativeGraph
from kgrec.training.graph.knowledge import build_knowledge

from .export import export, start_from
from .network import Encoder, Reach
from .objective import Material, Objective
from .sampling import Views

NAME = "ML-KDGATMoco"
FEWEST_REFIT_STEPS = 20
CATCH_UP_SHARE = 0.1  # of the steps so far
READOUT_RATE = 0.1  # as a share of the embeddings' learning rate


class Trainer:
    def __init__(
        self, snapshot: Snapshot, recipe: RankingRecipe, plan: Plan, run: Run, earlier: Part | None = None
    ) -> None:
        self.snapshot, self.recipe, self.plan, self.run = snapshot, recipe, plan, run
        self.knowledge = build_knowledge(snapshot, recipe.prune)
        self.graph = self._graph_of(snapshot)
        torch.manual_seed(run.seed)
        self.encoder = Encoder(self.graph, recipe, plan)
        if earlier:
            start_from(earlier, self.encoder, self.graph, snapshot)
        self.objective = Objective(self.encoder, recipe, plan).to(run.device)
        groups = self.encoder.embeddings(), self.encoder.dense_parameters(), self.encoder.readout_parameters()
        self.loop = Loop(NAME, self.objective, groups, recipe, plan, run)
        self.best_step = self._caught_up = 0

    def fit(self, holdout: Holdout) -> dict[str, float]:
        """Train on the visible events until validation stops improving, and return its metrics."""
        self.graph = self._graph_of(holdout.visible)
        material, validate = self._material(), Validation(self.graph, holdout)
        step, scorer = partial(self.step, material), partial(self.scorer, material.reach)
        self.best_step = self.loop.fit("kdgat-fit", step, self.encoder, scorer, validate)
        return validate(scorer())

    def catch_up(self, visible: Snapshot) -> None:
        """Take a few steps on more of the events, which leaves the model as a warm start would."""
        self.graph, first = self._graph_of(visible), self.best_step + self._caught_up
        self._caught_up += max(math.ceil(CATCH_UP_SHARE * self.best_step), FEWEST_REFIT_STEPS // 2)
        step, end = partial(self.step, self._material()), self.best_step + self._caught_up
        self.loop.wind_down(f"kdgat-{end}", "Replaying visits", step, first, end)

    def refit(self) -> None:
        """Go on with the held-out events too, while the learning rate falls to zero."""
        self.graph = self._graph_of(self.snapshot)
        if self.recipe.refit:
            step, first = partial(self.step, self._material()), self.best_step + self._caught_up
            end = first + max(math.ceil(self.recipe.refit * self.best_step), FEWEST_REFIT_STEPS)
            self.loop.wind_down("kdgat-refit", "Refitting on every event", step, first, end)

    def export(self) -> Part:
        """The model as it stands, with users encoded from the events that it last trained on."""
        return export(self.encoder, self.graph, self.snapshot, self.recipe)

    @torch.no_grad()
    def scorer(self, reach: Reach) -> Scorer:
        encoder = self.encoder
        nodes = encoder.nodes(reach, Views.whole(reach), encoder.scoring(), None)
        items = encoder.item_vectors(nodes.items).T
        return lambda users: (
            encoder.user_vectors(encoder.users(nodes, users, users.edges.weights, None)) @ items
        )

    def step(self, material: Material, number: int, rate: float = 1.0) -> Tensor:
        embeddings, layers, readout = self.loop.optimizer.param_groups
        embeddings["lr"] = rate * self.plan.learning_rate
        layers["lr"] = embeddings["lr"] * self.recipe.layer_rate
        readout["lr"] = embeddings["lr"] * READOUT_RATE
        return self.loop.update(number, material, number % self.recipe.auxiliary_every == 0)

    def _material(self) -> Material:
        return Material(self.graph, self.recipe, self.plan, distributed.size())

    def _graph_of(self, snapshot: Snapshot) -> CollaborativeGraph:
        items = len(snapshot.item_ids)
        return CollaborativeGraph(
            self.knowledge, snapshot.log, items, self.recipe.user_embeddings, self.run.device
        )
