"""Trains one ranking or rating model on a split, and measures it."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from kgrec.data.scale import Scale
from kgrec.schema.recipes.ranking import RankingRecipe
from kgrec.schema.recipes.request import TrainingRequest
from kgrec.settings import Settings
from kgrec.training.baselines.fit import fit_baseline
from kgrec.training.baselines.ratings import predict_with
from kgrec.training.engine.holdout import Holdout
from kgrec.training.engine.plan import make_plan
from kgrec.training.engine.run import Run
from kgrec.training.engine.validation import in_batches, top_unseen
from kgrec.training.evaluation.metrics import ranking_metrics, rating_metrics
from kgrec.training.evaluation.questions import Ratings
from kgrec.training.evaluation.trial import trial
from kgrec.training.graph.collaborative import CollaborativeGraph
from kgrec.training.graph.knowledge import build_knowledge
from kgrec.training.kdgat.network import Reach
from kgrec.training.kdgat.trainer import Trainer

from .ledger import Result
from .protocol import Holdouts


def rank(baseline: str | None, recipe: RankingRecipe, split: Holdouts, run: Run) -> Result:
    """Return each test user's metrics and length of `history` in training, and any best `epoch`."""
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


def rate(baseline: str | None, request: TrainingRequest, fold: Holdout, scale: Scale, run: Run) -> Result:
    """Return RMSE and MAE, and for KG-LSTM-UserCF each stage's loss curve, as rows of (step, loss)."""
    test, curves = fold.hidden, defaultdict(list)
    if baseline:
        predicted = predict_with(baseline, fold.visible.log.latest_ratings(), test, scale, run.seed)
    else:
        run = replace(run, plot=lambda curve, step, value: curves[curve].append((step, value)))
        settings, question = (
            Settings.model_construct(rating_scale=scale),
            Ratings(test.users, test.events.items),
        )
        predicted = trial(fold.visible, request, run, settings, {"ratings": question}).answers["ratings"]
    found = rating_metrics(predicted, test.events.ratings) | curves
    return {name.removeprefix("ratings/"): np.array(values) for name, values in found.items()}
