"""One training from end to end: read the store, train, and publish a version."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

import sqlalchemy as sa

from kgrec.bundle.job_files import JobFiles
from kgrec.bundle.parts import KDGAT
from kgrec.bundle.storage import Storage
from kgrec.data.snapshot import Snapshot
from kgrec.schema.recipes.request import TrainingRequest
from kgrec.settings import Settings
from kgrec.store import snapshots, versions
from kgrec.store.database import Database
from kgrec.store.versions import Trained, Version
from kgrec.training.engine import distributed
from kgrec.training.engine.run import Run, choose_device, reuse_memory, use_threads
from kgrec.training.pipeline import train
from kgrec.training.ranking import Earlier

from .publishing import Published, publish
from .resumption import SnapshotShelf, saved_snapshot

ROLLED_BACK = "Someone rolled back after this training was asked for."


@dataclass(frozen=True)
class Watchers:
    report: Callable[[str, float], None] = lambda stage, done: None
    plot: Callable[[str, int, float], None] = lambda curve, step, value: None
    # Runs inside the transaction that publishes, and stops it by raising.
    on_publish: Callable[[sa.Connection, int, bool], None] = lambda connection, version, is_active: None


def train_and_publish(
    database: Database,
    settings: Settings,
    request: TrainingRequest,
    watchers: Watchers,
    *,
    asked_at: int = 0,
    automatic: bool = False,
    files: JobFiles | None = None,
) -> Published | None:
    """Return the new version. Under torchrun, only the first process publishes and gets it.

    It does not become active if someone has rolled back since the revision `asked_at`.
    """
    distributed.lift_thread_limit(request.threads)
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
        active, snapshot = distributed.from_leader(_read(database, files) if is_leader else (None, None))
        assert snapshot
        reading, basis = time.perf_counter() - start, active.version if active else None
        if files:
            run = replace(run, shelf=SnapshotShelf(files, snapshot, basis))
        # A plain training reads nothing of the active version, so it can replace a damaged one.
        builds_on_active = automatic or request.warm_start or request.only
        parts = storage.open(active.checksum).parts if active and active.checksum and builds_on_active else {}
        earlier = None
        if active and KDGAT in parts and (automatic or request.warm_start):
            last_event = active.settings["last_ranking_event"]
            earlier = Earlier(parts, last_event, request.warm_start, must_match_it=automatic)
        outcome = train(
            snapshot,
            request,
            run,
            active=parts,
            earlier=earlier,
            event_types=settings.event_types,
            declared_scale=settings.rating_scale,
        )
    if not is_leader:
        return None

    def before_switch(connection: sa.Connection, number: int) -> bool:
        is_active = not versions.is_held_against(connection, 0 if automatic else asked_at)
        watchers.on_publish(connection, number, is_active)
        return is_active

    run.report("Publishing", 0)
    record = Trained(
        checksum=None,
        data_revision=snapshot.revision,
        last_event=int(snapshot.serials.max()),
        events=len(snapshot.log.events),
        settings={
            "request": request.model_dump(),
            "device": device.type,
            **_lineage(request, snapshot, active),
        },
        metrics={name: round(value, 5) for name, value in outcome.metrics.items()},
        timings={"reading": round(reading, 3), **outcome.timings, "total": time.perf_counter() - start},
        notes=outcome.notes,
    )
    return publish(database, storage, outcome.parts, record, before_switch)


def train_home(settings: Settings, request: TrainingRequest) -> None:
    """Train on a home's data with nobody watching, as the library does in a process of its own."""
    with closing(Database.open(settings)) as database:
        train_and_publish(database, settings, request, Watchers())


def _read(database: Database, files: JobFiles | None) -> tuple[Version | None, Snapshot]:
    """The active version, and the data: that of an earlier attempt, if it can be resumed."""
    active = versions.active(database)
    saved = saved_snapshot(files, active.version if active else None) if files else None
    return active, saved or snapshots.read(database)


def _lineage(request: TrainingRequest, snapshot: Snapshot, active: Version | None) -> dict[str, int]:
    """What later trainings need to know of this one, and of those that it builds on."""
    lineage = {
        "events_at_full_training": len(snapshot.log.events),
        "last_ranking_event": int(snapshot.serials.max()),
    }
    if active and request.warm_start:
        lineage["events_at_full_training"] = active.settings["events_at_full_training"]
    if active and request.only == "ratings":
        lineage["last_ranking_event"] = active.settings["last_ranking_event"]
    return lineage
