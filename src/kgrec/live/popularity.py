"""Keeps what speaks against an item, or says nothing, out of its popularity since training.

The change log only counts each item's events. So this follows the new events too, and discounts a dislike,
a low rating or an impression by one. A removal or a return is discounted by two, as it also undoes one.
It also notes when the other events happened, for trends.
"""

import time
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np
import sqlalchemy as sa

from kgrec.bundle.data import TrainedData
from kgrec.data.choices import NewChoices
from kgrec.data.feedback import Feedback
from kgrec.data.history import CLOCK_SLACK
from kgrec.data.scale import Scale
from kgrec.kernels.arrays import Ints, Mask
from kgrec.ranking.lists.trending import TREND_SECONDS
from kgrec.schema import limits
from kgrec.store import new_events
from kgrec.store.database import Database


class Discounts:
    """One thread at a time may use it."""

    def __init__(
        self,
        database: Database,
        version: int | None,
        trained: TrainedData | None,
        feedback: Feedback,
        scale: Scale | None,
    ) -> None:
        self._database, self._trained, self._feedback, self._scale = database, trained, feedback, scale
        self.last_time = 0.0  # of the events since training; one in the future counts as now
        self.by_item: Counter[str] = Counter()
        self._new: Counter[str] = Counter()  # each item's events since training
        self._older: dict[str, int] = {}  # its other events, where that is not the number at training
        with database.read() as connection:
            self._first = self._last = new_events.last_trained(connection, version)
            self._count_again(connection)

    def follow(self, item_ids: Sequence[str]) -> None:
        """Bring these items up to date, after the change log has named them."""
        with self._database.read() as connection:
            self._count(connection, self.choices)
            totals = new_events.totals_of(connection, item_ids)
            # Deleting an event, or publishing an import, changes events that were passed already.
            if any(total - self._new[key] != self._older_of(key) for key, total in totals.items()):
                self._count_again(connection)

    def _count_again(self, connection: sa.Connection) -> None:
        self.by_item, self._new, self._older, self._last = Counter(), Counter(), {}, self._first
        self._count(connection, choices := NewChoices())
        self.choices = choices  # only now, since another thread reads it
        totals = new_events.totals_changed_since(connection, self._trained.revision if self._trained else 0)
        older = {key: total - self._new[key] for key, total in totals.items()}
        self._older = {key: count for key, count in older.items() if count != self._older_of(key)}

    def _count(self, connection: sa.Connection, choices: NewChoices) -> None:
        if groups := new_events.groups_after(connection, self._last):
            types, approves = self._verdicts(groups)
            each = np.where(approves, 0, 1 + self._feedback.undoes(types))
            for group, discount in zip(groups, each.tolist(), strict=True):
                self._new[group.item_id] += group.events
                if discount:
                    self.by_item[group.item_id] += discount * group.events
            self.last_time = max(
                self.last_time, min(max(group.last_time or 0 for group in groups), time.time())
            )
            after, self._last = self._last, max(group.last_event for group in groups)
            # Of a large import, the database need sort only the last weeks.
            is_large = sum(group.events for group in groups) > new_events.MOST_DATED
            since, now = self.last_time - TREND_SECONDS if is_large else -limits.TIMESTAMP, time.time()
            dated = new_events.dated(connection, after, self._last, since, now + CLOCK_SLACK)
            approved = compress(dated, self._verdicts(dated)[1].tolist())
            choices.add((event.user_id, event.item_id, min(event.time, now)) for event in approved)

    def _verdicts(self, rows: Sequence[new_events.Group | new_events.Dated]) -> tuple[Ints, Mask]:
        """Return each row's type, and whether it speaks for its item."""
        types = self._feedback.codes(row.type for row in rows)
        ratings = np.array([row.rating for row in rows], np.float32)
        return types, self._feedback.approves(types, ratings, self._scale)

    def _older_of(self, item_id: str) -> int:
        if item_id in self._older:
            return self._older[item_id]
        row = self._trained.item_ids.find(item_id) if self._trained else None
        return self._trained.item_events.item(row) if self._trained and row is not None else 0
