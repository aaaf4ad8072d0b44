"""Makes trained parts the active version: wholly, or not at all."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace

import sqlalchemy as sa

from kgrec.bundle.format import Part
from kgrec.bundle.storage import Storage
from kgrec.store import versions
from kgrec.store.database import Database
from kgrec.store.versions import Trained


def publish(
    database: Database,
    storage: Storage,
    parts: Mapping[str, Part],
    record: Trained,
    before_switch: Callable[[sa.Connection, int], None] = lambda connection, version: None,
) -> tuple[int, Trained]:
    """The version's number, and its record with the checksum. `before_switch` stops it by raising."""
    start = time.perf_counter()
    checksum = storage.save(parts)  # nothing reads it until the transaction below names it
    seconds = time.perf_counter() - start
    timings = {"publishing": round(seconds, 3), "total": round(record.timings["total"] + seconds, 3)}
    record = replace(record, checksum=checksum, timings=record.timings | timings, created_at=time.time())
    with database.write() as (connection, _):
        before_switch(connection, versions.next_number(connection))
        return versions.publish(connection, record), record
