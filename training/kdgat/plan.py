"""The sizes that a recipe leaves open, derived from the data."""

import math
from dataclasses import dataclass

from kgrec.recipes.ranking import RankingRecipe

VALIDATIONS = 10
WARM_SHARE = 0.15  # of the steps, when starting from an earlier version


@dataclass(frozen=True)
class Plan:
    dimensions: int
    temperature: float
    batch_size: int
    steps: int
    validate_every: int
    momentum: float  # for one update of the key encoder


def make_plan(recipe: RankingRecipe, users: int, items: int, interactions: int, warm: bool) -> Plan:
    dimensions = recipe.dimensions or (64 if interactions < 200_000 else 128)
    temperature = recipe.temperature or _clip(0.2 * (items / 1600) ** -0.25, 0.1, 0.2)
    if recipe.objective == "bpr":
        batch_size = recipe.batch_size or 4096
        epoch = math.ceil(interactions / batch_size)
    else:
        batch_size = recipe.batch_size or int(_clip(50_000 * users / interactions, 256, 2048))
        epoch = math.ceil(users / batch_size)
    if recipe.steps:
        steps = recipe.steps
    else:
        steps = (
            epoch * recipe.epochs
            if recipe.epochs
            else max(int(_clip(interactions**0.5 / 2, 80, 400)), 4 * epoch)
        )
        steps = math.ceil(steps * WARM_SHARE) if warm else steps
    by_epoch = recipe.epochs and not recipe.steps
    validate_every = epoch if by_epoch else math.ceil(steps / (2 if warm else VALIDATIONS))
    # The key encoder should remember about a sixth of the run, however short that is.
    momentum = math.exp(-6 * recipe.auxiliary_every / steps) if recipe.momentum is None else recipe.momentum
    return Plan(dimensions, temperature, batch_size, steps, validate_every, momentum)


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
