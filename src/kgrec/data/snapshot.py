"""The stored data at one revision, in the form that training reads."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from kgrec.kernels.arrays import Ints, Mask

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
    triples: list[tuple[str, str, str]] = field(default_factory=list)
    revision: int = 0

    def where(self, keep: Mask) -> Self:
        """The same users and items, with only some of the events."""
        return replace(self, log=self.log.where(keep), serials=self.serials[keep], orders=self.orders[keep])
