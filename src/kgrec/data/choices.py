"""Counts who chose what by the hour, which is all that a trend needs. A user counts once a day per item."""

import sys
from array import array
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np
from cachetools import FIFOCache

from kgrec.kernels.arrays import Array, Ints
from kgrec.schema.event_types import DAY

from .catalogue import Catalogue
from .history import Log

HOUR = 3_600
REMEMBERED = 100_000  # of the latest choices, by which a repeat on the same day is recognised


class Choices(NamedTuple):
    """Holds how many users chose an item in an hour, earliest first."""

    hours: Ints  # since 1970
    items: Ints
    users: Ints

    @classmethod
    def of(cls, approved: Log) -> Self:
        log = approved.where(np.isfinite(approved.events.timestamps))
        order = np.argsort(pairs := log.pairs(), kind="stable")
        times, is_first = log.events.timestamps[order], np.ones(len(order), bool)
        is_first[1:] = (np.diff(pairs[order]) != 0) | (np.diff(times // DAY) != 0)
        keys = (times // HOUR).astype(np.int64) << 32 | log.events.items[order]
        keys, users = np.unique(keys[is_first], return_counts=True)
        return cls(*(column.astype(np.int32) for column in (keys >> 32, keys & 0xFFFFFFFF, users)))

    @classmethod
    def stored_in(cls, arrays: Mapping[str, Array]) -> Self:
        return cls(*(arrays[f"choice_{name}"] for name in cls._fields))

    def arrays(self) -> dict[str, Array]:
        return {f"choice_{name}": column for name, column in self._asdict().items()}

    def between(self, after: int, until: int) -> Self:
        span = slice(*self.hours.searchsorted(np.array([after, until], self.hours.dtype), side="right"))
        return type(self)(*(column[span] for column in self))


NO_CHOICES = Choices(*np.empty((3, 0), np.int32))


class NewChoices:
    """Collects the choices since training. One thread may add to it while the catalogue's own reads it."""

    def __init__(self) -> None:
        self._item_ids: list[str] = []
        self._hours = array("i")
        self._seen: FIFOCache[int, None] = FIFOCache(REMEMBERED)
        self._sorted = NO_CHOICES

    def add(self, events: Iterable[tuple[str, str, float]]) -> None:
        """Take in the user, the item and the time of events that speak for their item, oldest first."""
        for user_id, item_id, time in events:
            if (key := hash((user_id, item_id, time // DAY))) not in self._seen:
                self._seen[key] = None
                self._item_ids.append(sys.intern(item_id))
                self._hours.append(int(time // HOUR))  # last, since its length says what is complete

    def in_rows_of(self, catalogue: Catalogue) -> Choices:
        """Return the same object until something is added."""
        known = self._sorted
        if hours := self._hours[len(known.hours) :]:
            item_ids = self._item_ids[len(known.hours) : len(known.hours) + len(hours)]
            merged = np.append(known.hours, hours), np.append(known.items, catalogue.enrol(item_ids))
            order = np.argsort(merged[0], kind="stable")
            self._sorted = Choices(merged[0][order], merged[1][order], np.ones(len(order), np.int32))
        return self._sorted
