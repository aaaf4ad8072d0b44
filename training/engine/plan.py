"""The sizes that a recipe leaves open, derived from the data."""

import math
from dataclasses import dataclass

from kgrec.schema.recipes.ranking import RankingRecipe

SMALL = 200_000  # interactions; fewer call for fewer dimensions and more dropout
MOST_STEPS, PASSES, LARGEST_BATCH = 320, 4, 32_768
VALIDATIONS = 8
# When starting from an earlier version, whose weights a full rate would shake loose
WARM_SHARE, WARM_RATE = 0.1, 0.3


@dataclass(frozen=True)
class Plan:
    dimensions: int
    readout_units: int
    message_dropout: float
    temperature: float
    batch_size: int
    learning_rate: float
    steps: int
    validate_every: int
    momentum: float  # for one update of the key encoder


def make_plan(recipe: RankingRecipe, users: int, items: int, interactions: int, warm: bool) -> Plan:
    if recipe.objective == "bpr":
        batch_size = recipe.batch_size or 4096
        epoch = math.ceil(interactions / batch_size)
    else:
        # A step costs a pass over the graph, so more users make steps larger rather than more numerous.
        fewest = min(math.ceil(users * PASSES / MOST_STEPS), LARGEST_BATCH)
        batch_size = recipe.batch_size or max(int(_clip(50_000 * users / interactions, 256, 4096)), fewest)
        epoch = math.ceil(users / batch_size)
    usual = max(int(_clip(interactions**0.5 / 2, 60, MOST_STEPS)), PASSES * epoch)
    steps = epoch * recipe.epochs if recipe.epochs else usual
    steps = recipe.steps or math.ceil(steps * (WARM_SHARE if warm else 1))
    by_epoch = recipe.epochs and not recipe.steps
    dropout = 0.15 if interactions < SMALL else 0.0
    units = (64 if interactions < SMALL else 256) if recipe.readout_units is None else recipe.readout_units
    # The key encoder should remember about a sixth of the run, however short that is.
    momentum = math.exp(-6 * recipe.auxiliary_every / steps)
    return Plan(
        dimensions=recipe.dimensions or (64 if interactions < SMALL else 128),
        readout_units=0 if recipe.objective == "bpr" else units,
        message_dropout=dropout if recipe.message_dropout is None else recipe.message_dropout,
        temperature=recipe.temperature or _clip(0.2 * (items / 1600) ** -0.25, 0.1, 0.2),
        batch_size=batch_size,
        learning_rate=recipe.learning_rate * (WARM_RATE if warm else 1),
        steps=steps,
        validate_every=epoch if by_epoch else math.ceil(steps / (1 if warm else VALIDATIONS)),
        momentum=momentum if recipe.momentum is None else recipe.momentum,
    )


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
