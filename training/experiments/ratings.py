"""Trains one rating model on a fold, and measures its errors."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from kgrec.data.scale import Scale
from kgrec.schema.recipes.request import TrainingRequest
from kgrec.settings import Settings
from kgrec.training.baselines.ratings import predict_with
from kgrec.training.engine.holdout import Holdout
from kgrec.training.engine.run import Run
from kgrec.training.evaluation.metrics import rating_metrics
from kgrec.training.evaluation.questions import Ratings
from kgrec.training.evaluation.trial import trial

from .ledger import Result


def rate(baseline: str | None, request: TrainingRequest, fold: Holdout, scale: Scale, run: Run) -> Result:
    """RMSE and MAE, and for KG-LSTM-UserCF each stage's loss curve, as rows of (step, loss)."""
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
