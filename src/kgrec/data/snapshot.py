"""The stored data at one revision, in the form that training reads."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from kgrec.kernels.arrays import Ints, Mask, offsets_of

from .feedback import Feedback
from .history import Log


@dataclass(frozen=True)
class Snapshot:
    user_ids: list[str]  # sorted; everyone with an event or an attribute. A position is a user row.
    item_ids: list[str]  # sorted; every item with an event. A position is an item row.
    log: Log
    serials: Ints  # [events] the order in which they were stored
    orders: Ints  # [events] equal within one order_id; 0 for none
    type_names: list[str | None]
    # Items without events appear here too: they are in the graph, but have no row.
    item_attributes: dict[str, dict[str, Any]] = field(default_factory=dict)
    user_attributes: dict[str, dict[str, Any]] = field(default_factory=dict)
    item_titles: dict[str, str] = field(default_factory=dict)
    triples: list[tuple[str, str, str]] = field(default_factory=list)
    revision: int = 0

    def where(self, keep: Mask) -> Self:
        """The same users and items, with only some of the events."""
        return replace(self, log=self.log.where(keep), serials=self.serials[keep], orders=self.orders[keep])

    def users_per_item(self) -> Ints:
        return np.bincount(self.log.distinct().events.items, minlength=len(self.item_ids))

    def compacted(self) -> Self:
        """Return what a store with just these events would give, which has no rows for anyone else."""
        item_rows, items = np.unique(self.log.events.items, return_inverse=True)
        lengths = np.diff(self.log.offsets)
        described = np.array([user_id in self.user_attributes for user_id in self.user_ids], bool)
        user_rows = np.flatnonzero((lengths > 0) | described)
        return replace(
            self,
            user_ids=[self.user_ids[row] for row in user_rows],
            item_ids=[self.item_ids[row] for row in item_rows],
            log=Log(offsets_of(lengths[user_rows]), replace(self.log.events, items=items.astype(np.int32))),
        )

    def counted(self, feedback: Feedback) -> Self:
        """Return what models learn from: no impressions, and nothing that was undone."""
        keep = feedback.counted_in(self.log)
        return self if keep.all() else self.where(keep).compacted()
