"""Fits the blend's weights and the intervals on ratings that no part was trained on."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kgrec.arrays import Array, Floats
from kgrec.history import Log
from kgrec.rating.blend import COVERAGE, Signals, blended, corrections, half_widths, spread_terms
from kgrec.rating.model import RatingModel

from ..run import Run
from .data import RatingData

RIDGE = 3.0
SPREAD_RIDGE = 2.0


class Calibration(NamedTuple):
    arrays: Mapping[str, Array]
    metrics: Mapping[str, float]


def held_out_signals(model: RatingModel, data: RatingData, known: Log, hidden: Log, run: Run) -> Signals:
    """What serving would see for each hidden rating."""
    users, found = np.flatnonzero(np.diff(hidden.offsets)).tolist(), []
    for done, user in enumerate(users):
        rated = known.of(user)
        mean = float(model.units.standard(rated.ratings).mean())
        rater = model.rater(rated, data.user_attributes[user], user, mean)
        found.append(model.signals(rater, hidden.of(user).items))
        if done % 200 == 0:
            run.report("Ratings: validation", done / len(users))
    return Signals(*np.concatenate(found, axis=1))


def calibrate(signals: Signals, truth: Floats, data: RatingData, blend: bool) -> Calibration:
    bounds = data.units.standard(np.array(data.units.scale))

    def rmse(estimates: Floats) -> float:
        return float(np.sqrt(np.square(estimates.clip(*bounds) - truth).mean())) * data.units.deviation

    metrics, terms = {}, []
    weights: Floats = np.empty(0)
    if blend:
        metrics["rmse_factors"] = rmse(signals.base)
        for part, added in corrections(signals).items():
            terms += added
            weights = ridge(terms, truth - signals.base, RIDGE)
            metrics[f"rmse_with_{part}"] = rmse(signals.base + weights @ terms)
    estimates = blended(signals, weights).clip(*bounds)
    errors = np.abs(estimates - truth)
    spread = ridge(spread_terms(signals, estimates), errors - errors.mean(), SPREAD_RIDGE)
    spread[0] += errors.mean()
    spread *= np.quantile(errors / half_widths(signals, estimates, spread), COVERAGE)
    plain = [
        np.quantile(np.abs(mean - truth), COVERAGE) for mean in (signals.item_mean, signals.user_mean, 0)
    ]
    return Calibration(
        {"blend_weights": weights, "spread_weights": spread, "plain_half_widths": np.array(plain)},
        {"rmse": rmse(estimates), "mae": float(errors.mean()) * data.units.deviation, **metrics},
    )


def ridge(terms: list[Floats], targets: Floats, penalty: float) -> Floats:
    design = np.array(terms)
    weights: Floats = np.linalg.solve(design @ design.T + penalty * np.eye(len(terms)), design @ targets)
    return weights
