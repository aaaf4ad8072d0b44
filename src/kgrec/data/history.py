"""Users' events as arrays. A user is their history: every model reads one of these."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from kgrec.kernels.arrays import Array, Floats, Ints, Mask, offsets_of, rows_of
from kgrec.schema.event_types import DAY


@dataclass(slots=True)
class Events:
    """Parallel columns, oldest first. Undated events come first, in the order they were stored."""

    items: Ints  # int32 item rows
    ratings: Floats  # float32; NaN where there is none
    timestamps: Floats  # float64 Unix seconds; NaN where unknown
    types: Ints  # int32 positions in a list of type names; 0 is "no type"

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, which: slice | Ints | Mask) -> Self:
        return type(self)(self.items[which], self.ratings[which], self.timestamps[which], self.types[which])

    def columns(self) -> dict[str, Array]:
        return {column.name: getattr(self, column.name) for column in fields(self)}

    def latest_ratings(self) -> Self:
        """The rated events that count: for each item, the last one. Still oldest first."""
        rated = self[~np.isnan(self.ratings)]
        return rated[last_occurrences(rated.items)]


NO_EVENTS = Events(np.empty(0, np.int32), np.empty(0, np.float32), np.empty(0), np.empty(0, np.int32))


@dataclass(slots=True)
class Profile:
    """All that a model may know of whoever it answers."""

    events: Events
    attributes: Mapping[str, Any]
    user_id: str | None = None


@dataclass(frozen=True)
class Log:
    """Every user's events, one user after another."""

    offsets: Ints  # [users + 1]
    events: Events

    @property
    def user_count(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def users(self) -> Ints:
        """The user row of each event."""
        return rows_of(self.offsets)

    def of(self, user_row: int) -> Events:
        return self.events[self.offsets.item(user_row) : self.offsets.item(user_row + 1)]

    def where(self, keep: Mask) -> Self:
        lengths = np.bincount(self.users[keep], minlength=self.user_count)
        return type(self)(offsets_of(lengths), self.events[keep])

    def pairs(self) -> Ints:
        """One number for each event that is equal exactly when user and item are."""
        return self.users.astype(np.int64) << 32 | self.events.items

    def distinct(self) -> Self:
        """The last event of each user with each item."""
        keep = np.zeros(len(self.events), bool)
        keep[last_occurrences(self.pairs())] = True
        return self.where(keep)

    def latest_ratings(self) -> Self:
        """The ratings that count: each user's last one of each item."""
        return self.where(~np.isnan(self.events.ratings)).distinct()


def last_occurrences(values: Ints) -> Ints:
    """The position of each distinct value's last occurrence, ascending."""
    _, from_end = np.unique(values[::-1], return_index=True)
    return np.sort(len(values) - 1 - from_end)


def time_order(timestamps: Floats) -> Ints:
    """The order that `Events` promises, for events that are in stored order."""
    return np.argsort(np.nan_to_num(timestamps, nan=-np.inf), kind="stable")


SLACK = DAY  # a time with no zone is read as UTC, and so can be some hours ahead


def without_future_dates(log: Log) -> Log:
    """For statistics over everyone. Such events stay where they are, but count as undated."""
    times = log.events.timestamps
    if not (is_future := times > time.time() + SLACK).any():
        return log
    return replace(log, events=replace(log.events, timestamps=np.where(is_future, np.nan, times)))
