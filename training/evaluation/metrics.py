"""Measures of lists and of predicted ratings. Lists are item rows [users, k], padded with -1."""

import numpy as np

from kgrec.data.history import Log
from kgrec.kernels.arrays import Floats, Ints
from kgrec.training.engine.holdout import hits_in, ndcg

RANKING = ("recall", "mrr", "ndcg", "hit", "precision")


def ranking_metrics(lists: Ints, users: Ints, hidden: Log) -> dict[str, Floats]:
    """Return each of RANKING at k, for each user. Every user must have something hidden."""
    hits, relevant, k = hits_in(lists, users, hidden), np.diff(hidden.offsets)[users], lists.shape[1]
    found = hits.sum(axis=1)
    return {
        "recall": found / relevant,
        "mrr": (found > 0) / (hits.argmax(axis=1) + 1),
        "ndcg": ndcg(hits, relevant),
        "hit": (found > 0).astype(np.float64),
        "precision": found / k,
    }


def coverage(lists: Ints, item_count: int) -> float:
    """Return the share of the items that are in somebody's list."""
    return len(np.unique(lists[lists >= 0])) / item_count


def novelty(lists: Ints, users_per_item: Ints, user_count: int) -> Floats:
    """Return each list's mean of -log2 p(item) in bits, where p = (its users + 1) / (all users + 1)."""
    bits, listed = -np.log2((users_per_item + 1) / (user_count + 1)), lists >= 0
    means: Floats = (bits[lists] * listed).sum(axis=1) / listed.sum(axis=1).clip(min=1)
    return means


def rating_metrics(predicted: Floats, actual: Floats) -> dict[str, float]:
    errors = predicted.astype(np.float64) - actual
    return {"rmse": float(np.sqrt(np.mean(errors**2))), "mae": float(np.abs(errors).mean())}
