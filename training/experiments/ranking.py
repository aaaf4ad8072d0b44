"""Trains one ranking model on a split, and scores its lists."""

import numpy as np

from kgrec.schema.recipes.ranking import RankingRecipe
from kgrec.training.baselines.fit import fit_baseline
from kgrec.training.engine.plan import make_plan
from kgrec.training.engine.run import Run
from kgrec.training.engine.validation import in_batches, top_unseen
from kgrec.training.evaluation.metrics import ranking_metrics
from kgrec.training.graph.collaborative import CollaborativeGraph
from kgrec.training.graph.knowledge import build_knowledge
from kgrec.training.kdgat.network import Reach
from kgrec.training.kdgat.trainer import Trainer

from .ledger import Result
from .protocol import Split


def rank(baseline: str | None, recipe: RankingRecipe, split: Split, run: Run) -> Result:
    """For each test user, the metrics and their `history` in training; and any best `epoch`."""
    train, users = split.validation.visible, split.test.users
    lengths, item_count = np.diff(train.log.distinct().offsets), len(train.item_ids)
    plan = make_plan(recipe, int(np.count_nonzero(lengths)), item_count, int(lengths.sum()), warm=False)
    if baseline:
        graph = CollaborativeGraph(
            build_knowledge(train, recipe.prune), train.log, item_count, True, run.device
        )
        model, best_step = fit_baseline(baseline, graph, split.validation, recipe, plan, run)
        scorer = model.scorer()
    else:
        trainer = Trainer(train, recipe, plan, run)
        trainer.fit(split.validation)
        trainer.refit()
        graph, best_step = trainer.graph, trainer.best_step
        scorer = trainer.scorer(Reach.of(graph, recipe.layers))
    known = CollaborativeGraph(graph.knowledge, split.test.visible.log, item_count, True, run.device)
    lists = top_unseen(scorer, in_batches(graph, users), in_batches(known, users))
    result: Result = {**ranking_metrics(lists, users, split.test.hidden), "history": lengths[users]}
    if recipe.epochs and not recipe.steps:
        result["epoch"] = np.array(best_step // plan.validate_every)
    return result
