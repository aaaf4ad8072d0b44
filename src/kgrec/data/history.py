"""Users' events as arrays. A user is their history: every model reads one of these."""

import time
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any, Self

import numpy as np

from kgrec.kernels.arrays import Array, Floats, Ints, Mask, offsets_of, rows_of
from kgrec.schema.event_types import DAY, kind_of, normal

# A time with no zone is read as UTC, and so can be some hours ahead.
CLOCK_SLACK = DAY
ORDERED_SHARE = 0.2


@dataclass(slots=True)
class Events:
    """Parallel columns, sorted by `in_time_order`. Events of one time are a visit, which has no order."""

    items: Ints  # int32 item rows
    ratings: Floats  # float32; NaN where there is none
    timestamps: Floats  # float64 Unix seconds; NaN where unknown
    types: Ints  # int32 positions in a list of type names; 0 is "no type"

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, which: slice | Ints | Mask) -> Self:
        return type(self)(self.items[which], self.ratings[which], self.timestamps[which], self.types[which])

    def columns(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in self.__slots__}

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

    @classmethod
    def of_histories(cls, histories: Sequence[Events]) -> Self:
        events = Events(
            np.concatenate([one.items for one in histories]),
            np.concatenate([one.ratings for one in histories]),
            np.concatenate([one.timestamps for one in histories]),
            np.concatenate([one.types for one in histories]),
        )
        return cls(np.array([0, *accumulate(map(len, histories))]), events)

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

    def is_ordered(self) -> bool:
        """Return whether times put the log in order: most events have one, and many a user has several."""
        times, users = self.events.timestamps, self.users
        moves_on = (np.diff(times) > 0) & (np.diff(users) == 0)
        is_spread = np.bincount(users[1:][moves_on], minlength=self.user_count) > 0
        comparable = np.diff(self.offsets)[users] > 1
        return bool(
            (np.isfinite(times) & is_spread[users]).sum() > ORDERED_SHARE * comparable.sum()
        ) and bool(np.isfinite(times).mean() > 0.5)

    def latest_ratings(self) -> Self:
        """The ratings that count: each user's last one of each item."""
        return self.where(~np.isnan(self.events.ratings)).distinct()


def last_occurrences(values: Ints) -> Ints:
    """The position of each distinct value's last occurrence, ascending."""
    _, from_end = np.unique(values[::-1], return_index=True)
    return np.sort(len(values) - 1 - from_end)


def in_time_order(
    events: Events, item_ids: Sequence[str], type_names: Sequence[str | None], users: Ints | None = None
) -> tuple[Events, Ints]:
    """Return stored events oldest first, one user after another, and where each of them came from.

    A date in the future is a slip or a wrong clock, so such an event is undated, and those come first.
    The stored order of equal times is an accident, as in an export sorted by product. So they go by a hash
    of the item's id, and of two verdicts on one item the worse comes last and counts. Only undated events
    on one item keep their stored order, as nothing else tells a new rating from the one that it replaces.
    """
    times = np.where(events.timestamps > time.time() + CLOCK_SLACK, np.nan, events.timestamps)
    is_dated = ~np.isnan(times)
    item_keys = np.fromiter(map(zlib.crc32, map(str.encode, item_ids)), np.uint32, len(item_ids))
    type_keys = np.fromiter(map(_type_key, type_names), np.int64, len(type_names))
    keys = [
        np.where(is_dated & ~np.isnan(events.ratings), -events.ratings, -np.inf),
        np.where(is_dated, type_keys[events.types], 0),
        item_keys[events.items],
        np.where(is_dated, times, -np.inf),
    ]
    order = np.lexsort(keys if users is None else [*keys, users])
    return replace(events, timestamps=times)[order], order


@lru_cache(1024)
def _type_key(name: str | None) -> int:
    return (kind_of(name) == "dislike") << 32 | zlib.crc32(normal(name or "").encode())
