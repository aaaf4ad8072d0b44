"""Trains a ranking baseline on the loop that trains ML-KDGATMoco."""

import math
from dataclasses import replace

import torch

from kgrec.recipes.ranking import RankingRecipe

from ..graph.collaborative import CollaborativeGraph
from ..holdout import Holdout
from ..kdgat.plan import Plan
from ..loop import Loop
from ..run import Run
from ..validation import Validation
from .baseline import Baseline
from .contrastive import SGL, SimGCL, XSimGCL
from .kgat import KGAT
from .kgcn import KGCN
from .lightgcn import LightGCN

BASELINES: dict[str, type[Baseline]] = {
    "KGAT": KGAT,
    "KGCN": KGCN,
    "LightGCN": LightGCN,
    "SGL": SGL,
    "SimGCL": SimGCL,
    "XSimGCL": XSimGCL,
}


def fit_baseline(
    name: str, graph: CollaborativeGraph, holdout: Holdout, recipe: RankingRecipe, plan: Plan, run: Run
) -> tuple[Baseline, int]:
    """The model at its best validation, and that step. `graph` has the visible events and a node per user."""
    torch.manual_seed(run.seed)
    model = BASELINES[name](graph, plan).to(run.device)
    rarer = model.epochs_between_validations
    plan = replace(plan, validate_every=plan.validate_every * rarer)
    recipe = recipe.model_copy(update={"patience": math.ceil(recipe.patience / rarer)})
    loop = Loop(name, model, [model.parameters()], recipe, plan, run)
    return model, loop.fit("baseline", loop.update, model, model.scorer, Validation(graph, holdout))
