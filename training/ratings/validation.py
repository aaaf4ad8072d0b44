"""Fits the blend's weights and the intervals on ratings that no part was trained on."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kgrec.arrays import Array, Floats
from kgrec.history import Log
from kgrec.rating.blend import COVERAGE, Signals, blended, corrections, half_widths, spread_terms
from kgrec.rating.model import RatingModel, Units

from ..run import Run
from .data import RatingData

# In ratings' worth. The calibration's terms are large and its weights small, so it is held more firmly.
RIDGE, CALIBRATION_RIDGE, SPREAD_RIDGE = 3.0, 50.0, 10.0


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


def calibrate(signals: Signals, truth: Floats, units: Units, blend: bool) -> Calibration:
    """The metrics add the parts one by one, each with the weights that are best up to there."""
    bounds = units.standard(np.array(units.scale))

    def rmse(estimates: Floats) -> float:
        return float(np.sqrt(np.square(estimates.clip(*bounds) - truth).mean())) * units.deviation

    metrics, terms, penalties = {}, [], []
    weights: Floats = np.empty(0)
    if blend:
        metrics["rmse_factors"] = rmse(signals.base)
        for part, added in corrections(signals).items():
            terms += added
            penalties += [CALIBRATION_RIDGE if part == "calibration" else RIDGE] * len(added)
            weights = ridge(terms, truth - signals.base, penalties)
            metrics[f"rmse_with_{part}"] = rmse(signals.base + weights @ terms)
    estimates = blended(signals, weights).clip(*bounds)
    errors = np.abs(estimates - truth)
    spread = ridge(spread_terms(signals, estimates), errors - errors.mean(), SPREAD_RIDGE)
    spread[0] += errors.mean()
    spread *= _covering(errors / half_widths(signals, estimates, spread))
    # For when a mean stands in, in the order of `Source`.
    plain = [_covering(np.abs(mean - truth)) for mean in (signals.item_mean, signals.user_mean, 0)]
    return Calibration(
        {"blend_weights": weights, "spread_weights": spread, "plain_half_widths": np.array(plain)},
        {"rmse": rmse(estimates), "mae": float(errors.mean()) * units.deviation, **metrics},
    )


def _covering(errors: Floats) -> float:
    """Split conformal prediction: a new error is no larger than this with probability COVERAGE."""
    return float(np.quantile(errors, min(1, COVERAGE * (1 + 1 / len(errors))), method="higher"))


def ridge(terms: list[Floats], targets: Floats, penalty: float | list[float]) -> Floats:
    design = np.array(terms)
    weights: Floats = np.linalg.solve(design @ design.T + np.eye(len(terms)) * penalty, design @ targets)
    return weights
