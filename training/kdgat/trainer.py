"""The training loop: fit while validating, then refit briefly on every event."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import torch
from torch import Tensor

from kgrec.bundle.format import Part
from kgrec.recipes.ranking import RankingRecipe
from kgrec.snapshot import Snapshot

from .. import distributed
from ..checkpoints import Checkpoints
from ..graph.collaborative import CollaborativeGraph
from ..graph.knowledge import build_knowledge
from ..holdout import Holdout
from ..run import Diverged, Run
from .export import export, start_from
from .network import Encoder
from .objective import Material, Objective
from .plan import Plan
from .validation import Validation

NAME = "ML-KDGATMoco"
FEWEST_REFIT_STEPS = 20


@dataclass
class Best:
    """The latest state that validated about as well as any, and the highest score."""

    step: int = 0
    score: float = -math.inf
    weights: dict[str, Tensor] = field(default_factory=dict)

    def packed(self, next_step: int) -> dict[str, Tensor]:
        return self.weights | {"": torch.tensor([next_step, self.step, self.score], dtype=torch.float64)}

    @classmethod
    def unpacked(cls, saved: dict[str, Tensor] | None) -> tuple[int, Self]:
        next_step, step, score = saved.pop("").tolist() if saved else (0, 0, -math.inf)
        return int(next_step), cls(int(step), score, saved or {})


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
        self.optimizer = torch.optim.Adam(
            [{"params": self.encoder.embeddings()}, {"params": list(self.encoder.dense_parameters())}],
            weight_decay=2 * recipe.l2 / plan.batch_size,  # the losses are means, where the paper's are sums
            fused=True,
        )
        self._loss_of = distributed.averaging_gradients(self.objective)
        self._noise = torch.Generator(run.device)
        self.best_step = 0

    def fit(self, holdout: Holdout) -> dict[str, float]:
        """Train on the visible events until validation stops improving, and return its metrics."""
        recipe, plan = self.recipe, self.plan
        self.graph = self._graph_of(holdout.visible)
        material = self._material()
        validate = Validation(self.graph, material.reach, holdout)
        checkpoints = Checkpoints(self.run.shelf, "kdgat-fit", self.objective, self.optimizer)
        start, best = Best.unpacked(checkpoints.restore())
        for done, loss in self._steps(material, range(start, plan.steps), "Training " + NAME, plan.steps):
            if done % plan.validate_every == 0 or done == plan.steps:
                self._check(loss, done)
                score = distributed.from_leader(validate(self.encoder).get(recipe.stop_on, 0.0))
                self.run.plot(f"validation {recipe.stop_on}@10", done, score)
                if score >= best.score * (1 - recipe.tolerance) or not validate.can_steer:
                    best = Best(
                        done,
                        max(score, best.score),
                        {name: t.clone() for name, t in self.encoder.state_dict().items()},
                    )
                elif done - best.step >= recipe.patience * plan.validate_every:
                    break
            if checkpoints.is_due():
                checkpoints.save(best.packed(done))
        checkpoints.save(best.packed(plan.steps))
        self.encoder.load_state_dict(best.weights)
        self.best_step = best.step
        return validate(self.encoder)

    def refit(self) -> None:
        """Go on with the held-out events too, while the learning rate falls to zero."""
        self.graph = self._graph_of(self.snapshot)
        if not self.recipe.refit:
            return
        material, first = self._material(), self.best_step
        end = first + max(math.ceil(self.recipe.refit * first), FEWEST_REFIT_STEPS)
        checkpoints = Checkpoints(self.run.shelf, "kdgat-refit", self.objective, self.optimizer)
        start = max(first, Best.unpacked(checkpoints.restore())[0])
        for done, loss in self._steps(
            material, range(start, end), "Refitting on every event", end - first, True
        ):
            if done % self.plan.validate_every == 0 or done == end:
                self._check(loss, done)
            if checkpoints.is_due():
                checkpoints.save(Best().packed(done))

    def export(self) -> Part:
        """The model as it stands, with users encoded from the events that it last trained on."""
        return export(self.encoder, self.graph, self.snapshot, self.recipe)

    def step(self, material: Material, number: int, rate: float = 1.0) -> Tensor:
        """One update. Nothing in it waits for the device."""
        turn = number * distributed.size() + distributed.rank()
        self._noise.manual_seed((self.run.seed * 1_000_003 + turn) % 2**63)  # so a resumed run repeats itself
        embeddings, layers = self.optimizer.param_groups
        embeddings["lr"] = rate * self.plan.learning_rate
        layers["lr"] = embeddings["lr"] * self.recipe.layer_rate
        loss: Tensor = self._loss_of(material, turn, number % self.recipe.auxiliary_every == 0, self._noise)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.detach()

    def _steps(
        self, material: Material, numbers: range, stage: str, length: int, decay: bool = False
    ) -> Iterator[tuple[int, Tensor]]:
        for number in numbers:
            left = (numbers.stop - number) / length
            self.run.report(stage, 1 - left)
            yield number + 1, self.step(material, number, left if decay else 1.0)

    def _check(self, loss: Tensor, done: int) -> None:
        if not math.isfinite(value := loss.item()):
            raise Diverged(NAME)
        self.run.plot("loss", done, value)

    def _material(self) -> Material:
        return Material(self.graph, self.recipe, self.plan, distributed.size())

    def _graph_of(self, snapshot: Snapshot) -> CollaborativeGraph:
        items = len(snapshot.item_ids)
        return CollaborativeGraph(
            self.knowledge, snapshot.log, items, self.recipe.user_embeddings, self.run.device
        )
