"""Counts events for the change log ahead of time, so that publishing them takes one statement."""

from collections import Counter
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from kgrec.store.bulk import bulk_insert
from kgrec.store.changes import record_rows
from kgrec.store.tables import staged_counts

from .turn import BATCH_ROWS, Turn

MOST_KEYS = 1_200_000  # about 150 MB


class EventCounts:
    def __init__(self, turn: Turn, import_id: int, sign: int = 1) -> None:
        self._turn, self._import_id, self._sign = turn, import_id, sign
        self._counts: dict[str, Counter[str]] = {"user": Counter(), "item": Counter()}

    def add(self, rows: Sequence[Sequence[Any]]) -> None:
        """Count events whose rows start with user_id and item_id."""
        for position, counts in enumerate(self._counts.values()):
            counts.update(map(itemgetter(position), rows))
        if sum(map(len, self._counts.values())) > MOST_KEYS:
            self.flush()

    def flush(self) -> None:
        for kind, counts in self._counts.items():
            keys = sorted(counts)
            for start in range(0, len(keys), BATCH_ROWS):
                batch = keys[start : start + BATCH_ROWS]
                rows = [(self._import_id, kind, key, self._sign * counts[key]) for key in batch]
                with self._turn.step(alone=False) as connection:
                    bulk_insert(connection, staged_counts, staged_counts.c.keys(), rows)
            counts.clear()


def publish_counts(connection: sa.Connection, revision: int, import_id: int) -> None:
    kind, key, events = staged_counts.c["kind", "key", "events"]
    if connection.dialect.name == "sqlite":  # which adds up a key's rows by itself, and spares writers a sort
        rows = sa.select(kind, key, sa.literal(revision), events)
    else:
        rows = sa.select(kind, key, sa.literal(revision), sa.func.sum(events)).group_by(kind, key)
    record_rows(connection, rows.where(staged_counts.c.import_id == import_id))
