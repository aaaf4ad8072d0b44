"""The loop that trains every ranking network: seeded steps of Adam, early stopping and checkpoints."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Self

import torch
from torch import Tensor, nn

from kgrec.schema.recipes.ranking import RankingRecipe

from . import distributed
from .checkpoints import Checkpoints
from .plan import Plan
from .run import Diverged, Run
from .validation import Scorer, Validation

EARLIER_SHARE = 0.5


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


class Loop:
    """`objective(*inputs, turn, noise)` is one step's loss. `groups` are its weights, by learning rate."""

    def __init__(
        self,
        name: str,
        objective: nn.Module,
        groups: Iterable[Iterable[nn.Parameter]],
        recipe: RankingRecipe,
        plan: Plan,
        run: Run,
    ) -> None:
        self.name, self.objective, self.recipe, self.plan, self.run = name, objective, recipe, plan, run
        self.optimizer = torch.optim.Adam(
            [{"params": list(group)} for group in groups],
            lr=plan.learning_rate,
            weight_decay=2 * recipe.l2 / plan.batch_size,  # the losses are means, where the paper's are sums
            fused=True,
        )
        self._loss_of = distributed.averaging_gradients(objective)
        self._noise = torch.Generator(run.device)

    def update(self, number: int, *inputs: object) -> Tensor:
        """One step. Nothing in it waits for the device."""
        turn = number * distributed.size() + distributed.rank()
        self._noise.manual_seed((self.run.seed * 1_000_003 + turn) % 2**63)  # so a resumed run repeats itself
        loss: Tensor = self._loss_of(*inputs, turn, self._noise)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.detach()

    @distributed.sharing_cores()
    def fit(
        self,
        checkpoint: str,
        step: Callable[[int], Tensor],
        model: nn.Module,
        scorer: Callable[[], Scorer],
        validate: Validation,
    ) -> int:
        """Step until validation stops improving. Leaves `model` at its best, and returns that step."""
        recipe, plan = self.recipe, self.plan
        checkpoints = Checkpoints(self.run.shelf, checkpoint, self.objective, self.optimizer)
        start, best = Best.unpacked(checkpoints.restore())
        for number in range(start, plan.steps):
            self.run.report(f"Training {self.name}", number / plan.steps)
            loss, done = step(number), number + 1
            if done % plan.validate_every == 0 or done == plan.steps:
                self._check(loss, done)
                score = distributed.from_leader(validate(scorer()).get(recipe.stop_on, 0.0))
                self.run.plot(f"validation {recipe.stop_on}@10", done, score)
                if score >= best.score * (1 - recipe.tolerance) or not validate.can_steer:
                    weights = {name: tensor.clone() for name, tensor in model.state_dict().items()}
                    # A refit ends at a low rate. This mean is as calm, so what is fitted on it carries over.
                    for name, earlier in best.weights.items() if recipe.refit else ():
                        weights[name].lerp_(earlier.to(self.run.device), EARLIER_SHARE)
                    best = Best(done, max(score, best.score), weights)
                elif done - best.step >= recipe.patience * plan.validate_every:
                    break
            if checkpoints.is_due():
                checkpoints.save(best.packed(done))
        checkpoints.save(best.packed(plan.steps))
        model.load_state_dict(best.weights)
        return best.step

    @distributed.sharing_cores()
    def wind_down(
        self, checkpoint: str, stage: str, step: Callable[[int, float], Tensor], first: int, end: int
    ) -> None:
        """More steps without validation, each given a share of the learning rate that falls to zero."""
        checkpoints = Checkpoints(self.run.shelf, checkpoint, self.objective, self.optimizer)
        for number in range(max(first, Best.unpacked(checkpoints.restore())[0]), end):
            left = (end - number) / (end - first)
            self.run.report(stage, 1 - left)
            loss, done = step(number, left), number + 1
            if done % self.plan.validate_every == 0 or done == end:
                self._check(loss, done)
            if checkpoints.is_due():
                checkpoints.save(Best().packed(done))

    def _check(self, loss: Tensor, done: int) -> None:
        if not math.isfinite(value := loss.item()):
            raise Diverged(self.name)
        self.run.plot("loss", done, value)
