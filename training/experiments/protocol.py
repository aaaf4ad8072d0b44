"""How the papers filter and split their data."""

from typing import NamedTuple

import numpy as np

from kgrec.data.snapshot import Snapshot
from kgrec.errors import InvalidInput
from kgrec.training.engine.holdout import Holdout
from kgrec.training.evaluation.splits import VALIDATION_SHARE, at_random

FOLDS = 5


class Holdouts(NamedTuple):
    """Models learn from `validation.visible` alone. A test list leaves out all of `test.visible`."""

    validation: Holdout
    test: Holdout


def k_core(snapshot: Snapshot, k: int) -> Snapshot:
    """Return the largest part in which every user has at least k items, and every item at least k users."""
    pairs = snapshot.log.distinct()
    while True:
        users, items = pairs.users, pairs.events.items
        enough = (np.bincount(users)[users] >= k) & (np.bincount(items)[items] >= k)
        if enough.all():
            return snapshot.where(np.isin(snapshot.log.pairs(), pairs.pairs())).compacted()
        pairs = pairs.where(enough)


def split_by_user(snapshot: Snapshot, seed: int) -> Holdouts:
    """Of each user's items a random 20% is the test, and 10% of the rest is for validation."""
    test = at_random(snapshot, seed)
    validation = at_random(test.visible, seed, VALIDATION_SHARE)
    if not len(validation.users):
        raise InvalidInput("No user has enough items to set some aside for validation and for the test.")
    return Holdouts(validation, test)


def fold(snapshot: Snapshot, seed: int, number: int) -> Holdout:
    """One of five random fifths of the ratings is hidden, with every other event on the same pairs."""
    ratings = snapshot.log.latest_ratings()
    hidden = ratings.where(np.random.default_rng(seed).permutation(len(ratings.events)) % FOLDS == number)
    return Holdout(snapshot.where(~np.isin(snapshot.log.pairs(), hidden.pairs())), hidden, False)
