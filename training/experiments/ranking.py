"""Trains one ranking model on a split, and scores its lists."""

import math
from typing import NamedTuple

import numpy as np

from kgrec.arrays import Floats, Ints
from kgrec.recipes.ranking import RankingRecipe

from ..baselines.fit import BASELINES, fit_baseline
from ..evaluation.metrics import ranking_metrics
from ..graph.collaborative import CollaborativeGraph
from ..graph.knowledge import build_knowledge
from ..kdgat.network import Reach
from ..kdgat.plan import make_plan
from ..kdgat.trainer import Trainer
from ..run import Run
from ..validation import in_batches, top_unseen
from .protocol import Split


class Ranked(NamedTuple):
    metrics: dict[str, Floats]  # for each test user
    lengths: Ints  # of their histories in training
    best: int  # the validation that training went back to, counted from 1
    most: int  # the validations that the budget allowed


def rank(model: str, recipe: RankingRecipe, split: Split, run: Run) -> Ranked:
    """`model` names a baseline, or else is ML-KDGATMoco."""
    train, users = split.validation.visible, split.test.users
    lengths, item_count = np.diff(train.log.distinct().offsets), len(train.item_ids)
    plan = make_plan(recipe, int(np.count_nonzero(lengths)), item_count, int(lengths.sum()), warm=False)
    if model in BASELINES:
        graph = CollaborativeGraph(
            build_knowledge(train, recipe.prune), train.log, item_count, True, run.device
        )
        baseline, best_step = fit_baseline(model, graph, split.validation, recipe, plan, run)
        scorer = baseline.scorer()
    else:
        trainer = Trainer(train, recipe, plan, run)
        trainer.fit(split.validation)
        trainer.refit()
        graph, best_step = trainer.graph, trainer.best_step
        scorer = trainer.scorer(Reach.of(graph, recipe.layers))
    known = CollaborativeGraph(graph.knowledge, split.test.visible.log, item_count, True, run.device)
    lists = top_unseen(scorer, in_batches(graph, users), in_batches(known, users))
    best, most = (math.ceil(step / plan.validate_every) for step in (best_step, plan.steps))
    return Ranked(ranking_metrics(lists, users, split.test.hidden), lengths[users], best, most)
