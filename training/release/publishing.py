"""Makes trained parts the active version: wholly, or not at all."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sa

from kgrec.bundle.format import Part
from kgrec.bundle.storage import Storage
from kgrec.store import versions
from kgrec.store.database import Database
from kgrec.store.versions import Trained


class Published(NamedTuple):
    version: int
    record: Trained  # with the checksum
    is_active: bool


def publish(
    database: Database,
    storage: Storage,
    parts: Mapping[str, Part],
    record: Trained,
    before_switch: Callable[[sa.Connection, int], bool] = lambda connection, version: True,
) -> Published:
    """Store a version. `before_switch` says whether it becomes active, or stops it by raising."""
    start = time.perf_counter()
    checksum = storage.save(parts)  # nothing reads it until the transaction below names it
    seconds = time.perf_counter() - start
    timings = {"publishing": round(seconds, 3), "total": round(record.timings["total"] + seconds, 3)}
    record = replace(record, checksum=checksum, timings=record.timings | timings, created_at=time.time())
    with database.write() as (connection, _):
        is_active = before_switch(connection, versions.next_number(connection))
        return Published(versions.publish(connection, record, is_active), record, is_active)
