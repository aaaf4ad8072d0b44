"""Moves a model between a home and a saved folder."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kgrec.bundle import format
from kgrec.bundle.data import data_part
from kgrec.bundle.format import Part
from kgrec.bundle.parts import CATALOGUE, DATA, KDGAT, RATINGS
from kgrec.bundle.storage import Storage
from kgrec.bundle.texts import Texts
from kgrec.data.feedback import Feedback
from kgrec.data.scale import scale_of
from kgrec.data.snapshot import Snapshot
from kgrec.errors import Conflict
from kgrec.settings import Settings
from kgrec.store import snapshots, versions
from kgrec.store.database import Database


def about(version: versions.Trained) -> dict[str, Any]:
    """Return what a saved model keeps of its version's record."""
    return {name: getattr(version, name) for name in ("settings", "metrics", "timings", "notes")}


def current_data(database: Database, settings: Settings, parts: Mapping[str, Part]) -> tuple[Part, Snapshot]:
    """Return the histories and popularity that a training would give these parts now."""
    snapshot = snapshots.read(database)
    feedback = Feedback(snapshot.type_names, settings.event_types)
    scale = scale_of(snapshot.log.events.ratings, settings.rating_scale)
    return data_part(snapshot, feedback, scale, parts[DATA].info["skipped"]), snapshot


def activate_saved(database: Database, settings: Settings, folder: Path) -> int:
    """Publish a saved model as a new version, and return its number. The home's own data stays the truth."""
    parts = dict(format.read_saved_model(folder).parts)
    record = parts.pop(CATALOGUE).info["about"]
    parts[DATA], snapshot = current_data(database, settings, parts)
    stored = {*snapshot.item_ids, *snapshot.item_attributes}
    if stored.isdisjoint(Texts(parts.get(KDGAT, parts.get(RATINGS, parts[DATA])).arrays, "item_ids")):
        raise Conflict(
            "This home has none of the model's items, and a service answers from its own data: "
            "run `kgrec import` first."
        )
    events, last_event = len(snapshot.serials), int(snapshot.serials.max(initial=0))
    lineage = {"events_at_full_training": events, "last_ranking_event": last_event, "from_folder": True}
    trained = versions.Trained(
        checksum=Storage(settings).save(parts),
        data_revision=snapshot.revision,
        last_event=last_event,
        events=events,
        settings=record["settings"] | lineage,
        metrics=record["metrics"],
        timings=record["timings"],
        notes=[*record["notes"], "It was trained elsewhere, and activated from a saved model."],
        created_at=time.time(),
    )
    with database.write() as (connection, _):
        return versions.publish(connection, trained)
