"""The users and hidden items on which every model's one list for each user is judged."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kgrec.data.feedback import Feedback
from kgrec.data.history import Log
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Floats, Ints, Mask

from .metrics import ranking_metrics
from .questions import TopItems, listable_ids


@dataclass(frozen=True)
class TestSet:
    known: Snapshot
    relevant: Log  # of the scored users alone
    k: int

    @cached_property
    def users(self) -> Ints:
        return np.flatnonzero(np.diff(self.relevant.offsets))

    @cached_property
    def users_per_item(self) -> Ints:
        """Return the number of known users of every item that can be listed."""
        items = self.known.log.distinct().events.items
        return np.bincount(items, minlength=len(listable_ids(self.known)))

    @cached_property
    def new_items(self) -> Ints:
        """Return the catalogue's items that have no known event."""
        described = np.array([key in self.known.item_attributes for key in listable_ids(self.known)])
        return np.flatnonzero(described & (self.users_per_item == 0))

    def on(self, items: Ints) -> Self:
        """Return the test set with only these items as right answers."""
        return replace(self, relevant=self.relevant.where(np.isin(self.relevant.events.items, items)))

    def question(self, model: str, among: Ints | None = None) -> TopItems:
        return TopItems(model, self.users, self.k, among)

    def metrics(self, lists: Ints) -> dict[str, Floats]:
        return ranking_metrics(lists, self.users, self.relevant)

    def random_lists(self, among: Ints, seed: int) -> Ints:
        random, lists = np.random.default_rng(seed), np.full((len(self.users), self.k), -1)
        for row in lists:
            row[: len(among)] = random.choice(among, min(self.k, len(among)), replace=False)
        return lists


def wanted(hidden: Log, feedback: Feedback) -> Log:
    """Listing an item that the user went on to dislike is no hit."""
    return hidden.where(feedback.weights[hidden.events.types] > 0)


def of_sampled_users(log: Log, most: int, seed: int) -> Log:
    chosen: Mask = np.zeros(log.user_count, bool)
    chosen[np.random.default_rng(seed).permutation(np.flatnonzero(np.diff(log.offsets)))[:most]] = True
    return log.where(chosen[log.users])
