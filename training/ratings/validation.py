"""Fits the blend's weights and the intervals on ratings that no part was trained on."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kgrec.data.history import Log
from kgrec.kernels.arrays import Array, Floats, read_only
from kgrec.rating.blend import TERM_PARTS, BlendInputs, correction_terms, estimates, spread_terms
from kgrec.rating.model import RatingModel
from kgrec.rating.raters import Units, ragged, read_raters
from kgrec.training.engine.run import Run

from .data import RatingData

COVERAGE = 0.8
USERS_AT_ONCE = 256
# In ratings' worth. The calibration's terms are large and its weights small, so it is held more firmly.
RIDGE, CALIBRATION_RIDGE, SPREAD_RIDGE = 3.0, 50.0, 10.0


class Calibration(NamedTuple):
    arrays: Mapping[str, Array]
    metrics: Mapping[str, float]


def held_out_inputs(model: RatingModel, data: RatingData, known: Log, hidden: Log, run: Run) -> BlendInputs:
    """Return what serving would see for each hidden rating."""
    users, found = np.flatnonzero(np.diff(hidden.offsets)).tolist(), []
    for start in range(0, len(users), USERS_AT_ONCE):
        run.report("Ratings: validation", start / len(users))
        block = users[start : start + USERS_AT_ONCE]
        raters = read_raters([known.of(user) for user in block], block, model.units)
        targets = ragged([hidden.of(user).items.tolist() for user in block])
        found.append(model.blend_inputs(raters, [data.user_attributes[user] for user in block], targets))
    return BlendInputs(*np.concatenate(found, axis=1))


def calibrate(inputs: BlendInputs, truth: Floats, units: Units, blend: bool) -> Calibration:
    """The metrics add the parts one by one, each with the weights that are best up to there."""
    bounds = units.bounds()

    def rmse(ratings: Floats) -> float:
        return float(np.sqrt(np.square(ratings.clip(*bounds) - truth).mean())) * units.deviation

    metrics = {}
    weights: Floats = np.empty(0)
    if blend:
        metrics["rmse_factors"] = rmse(inputs.base)
        terms = correction_terms(inputs)
        penalties = np.array([CALIBRATION_RIDGE if part == "calibration" else RIDGE for part in TERM_PARTS])
        for part, end in {part: column + 1 for column, part in enumerate(TERM_PARTS)}.items():
            weights = ridge(terms[:, :end], truth - inputs.base, penalties[:end])
            metrics[f"rmse_with_{part}"] = rmse(inputs.base + terms[:, :end] @ weights)

    def served(spread: Floats) -> Floats:
        return estimates(inputs, read_only(weights), read_only(spread), bounds)

    ratings, _ = served(np.empty(0))
    errors = np.abs(ratings - truth)
    spread = ridge(spread_terms(inputs, ratings), errors - errors.mean(), SPREAD_RIDGE)
    spread[0] += errors.mean()
    spread *= _covering(errors / served(spread)[1])
    # For when a mean stands in, in the order of `Source`.
    plain = [_covering(np.abs(mean - truth)) for mean in (inputs.item_mean, inputs.user_mean, 0)]
    return Calibration(
        {"blend_weights": weights, "spread_weights": spread, "plain_half_widths": np.array(plain)},
        {"rmse": rmse(ratings), "mae": float(errors.mean()) * units.deviation, **metrics},
    )


def _covering(errors: Floats) -> float:
    """Return the bound that holds a new error with probability COVERAGE (split conformal prediction)."""
    return float(np.quantile(errors, min(1, COVERAGE * (1 + 1 / len(errors))), method="higher"))


def ridge(terms: Floats, targets: Floats, penalty: float | Floats) -> Floats:
    return np.linalg.solve(terms.T @ terms + np.eye(terms.shape[1]) * penalty, terms.T @ targets)
