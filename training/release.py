"""One training from end to end: read the store, train, and publish a version."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import sqlalchemy as sa

from kgrec.bundle.job_files import JobFiles
from kgrec.bundle.parts import KDGAT
from kgrec.bundle.storage import Storage
from kgrec.recipes.request import TrainingRequest
from kgrec.settings import Settings
from kgrec.store import snapshots, versions
from kgrec.store.database import Database
from kgrec.store.versions import Trained, Version

from . import distributed
from .pipeline import train
from .ranking import Earlier
from .resumption import SnapshotShelf, saved_snapshot
from .run import Run, Worse, choose_device, reuse_memory, use_threads


@dataclass(frozen=True)
class Watchers:
    report: Callable[[str, float], None] = lambda stage, done: None
    plot: Callable[[str, int, float], None] = lambda curve, step, value: None
    # Runs inside the transaction that publishes, and stops it by raising.
    on_publish: Callable[[sa.Connection, int], None] = lambda connection, version: None


def train_and_publish(
    database: Database,
    settings: Settings,
    request: TrainingRequest,
    watchers: Watchers,
    *,
    automatic: bool = False,
    files: JobFiles | None = None,
) -> tuple[int, Trained] | None:
    """The new version's number and record. Under torchrun, only the first process publishes and gets them."""
    use_threads(request.threads)
    reuse_memory()
    device, storage = choose_device(request.device, distributed.local_rank()), Storage(settings)
    with distributed.joined(device):
        start, is_leader = time.perf_counter(), distributed.rank() == 0
        run = (
            Run(device, request.seed, watchers.report, watchers.plot)
            if is_leader
            else Run(device, request.seed)
        )
        run.report("Reading the data", 0)
        active = snapshot = None
        if is_leader:
            active = versions.active(database)
            snapshot = saved_snapshot(files, active.version if active else None) if files else None
            snapshot = snapshot or snapshots.read(database)
        active, snapshot = distributed.from_leader((active, snapshot))
        assert snapshot
        reading = time.perf_counter() - start
        if files:
            run = replace(run, shelf=SnapshotShelf(files, snapshot, active.version if active else None))
        # A plain training reads nothing of the active version, so it can replace a damaged one.
        builds_on_active = automatic or request.warm_start or request.only
        parts = storage.open(active.checksum).parts if active and active.checksum and builds_on_active else {}
        earlier = None
        if active and KDGAT in parts and (automatic or request.warm_start):
            earlier = Earlier(parts, _last_ranking_event(active), request.warm_start, must_match_it=automatic)
        outcome = train(
            snapshot,
            request,
            run,
            active=parts,
            earlier=earlier,
            meanings=settings.meanings(),
            declared_scale=settings.rating_scale,
        )
    if not is_leader:
        return None

    with outcome.timed("publishing"):
        run.report("Publishing", 0)
        checksum = storage.save(outcome.parts)
    events, last_event = len(snapshot.log.events), int(snapshot.serials.max())
    lineage = {
        "events_at_full_training": _full_events(active) if active and request.warm_start else events,
        "last_ranking_event": _last_ranking_event(active)
        if active and request.only == "ratings"
        else last_event,
    }
    trained = Trained(
        checksum=checksum,
        data_revision=snapshot.revision,
        last_event=last_event,
        events=events,
        settings={"request": request.model_dump(), "device": device.type, **lineage},
        metrics={name: round(value, 5) for name, value in outcome.metrics.items()},
        timings={
            "reading": round(reading, 3),
            **outcome.timings,
            "total": round(time.perf_counter() - start, 3),
        },
        notes=outcome.notes,
    )
    with database.write() as (connection, _):
        if automatic and versions.choice(connection) != (active.version if active else None, False):
            raise Worse("The new model was not activated: someone chose another version meanwhile.")
        number = versions.publish(connection, trained)
        watchers.on_publish(connection, number)
    return number, trained


def _full_events(version: Version) -> int:
    return int(version.settings["events_at_full_training"])


def _last_ranking_event(version: Version) -> int:
    return int(version.settings["last_ranking_event"])
