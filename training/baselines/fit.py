"""Trains a ranking baseline on the loop that trains ML-KDGATMoco."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import torch

from kgrec.schema.recipes.ranking import RankingRecipe
from kgrec.training.engine.holdout import Holdout
from kgrec.training.engine.loop import Loop
from kgrec.training.engine.plan import Plan
from kgrec.training.engine.run import Run
from kgrec.training.engine.validation import Validation
from kgrec.training.graph.collaborative import CollaborativeGraph

from .baseline import Baseline
from .contrastive import SGL, SimGCL, XSimGCL
from .kgat import KGAT
from .kgcn import KGCN
from .lightgcn import LightGCN

# No one λ suits both dense and sparse data, and a wrong one can halve a model's recall.
CONTRAST_WEIGHTS = (0.05, 0.01, 0.002)

Candidate = Callable[[CollaborativeGraph, Plan], Baseline]
BASELINES: dict[str, Sequence[Candidate]] = {
    "KGAT": [KGAT],
    "KGCN": [KGCN],
    "LightGCN": [LightGCN],
    "SGL": [partial(SGL, weight=weight) for weight in CONTRAST_WEIGHTS],
    "SimGCL": [partial(SimGCL, weight=weight) for weight in CONTRAST_WEIGHTS],
    "XSimGCL": [partial(XSimGCL, weight=weight) for weight in CONTRAST_WEIGHTS],
}


def fit_baseline(
    name: str, graph: CollaborativeGraph, holdout: Holdout, recipe: RankingRecipe, plan: Plan, run: Run
) -> tuple[Baseline, int]:
    """Return the candidate that validates best, and its best step. `graph` has a node for each user."""
    validate = Validation(graph, holdout)

    def fitted(number: int, candidate: Candidate) -> tuple[Baseline, int]:
        torch.manual_seed(run.seed)
        model = candidate(graph, plan).to(run.device)
        rarer = model.epochs_between_validations
        patient = recipe.model_copy(update={"patience": math.ceil(recipe.patience / rarer)})
        paced = replace(plan, validate_every=plan.validate_every * rarer)
        loop = Loop(name, model, [model.parameters()], patient, paced, run)
        return model, loop.fit(f"baseline-{number}", loop.update, model, model.scorer, validate)

    trained = (fitted(*numbered) for numbered in enumerate(BASELINES[name]))
    return max(trained, key=lambda each: validate(each[0].scorer()).get(recipe.stop_on, 0.0))
