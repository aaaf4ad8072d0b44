from datetime import UTC, datetime

from kgrec.wording import counted


def status() -> None:
    """Show what is stored, the model versions, the jobs, and where the indexes are."""
    from kgrec.bundle.index import VectorIndex
    from kgrec.bundle.parts import RANKER
    from kgrec.bundle.storage import Storage
    from kgrec.schema.event_types import unknown_types, unknown_types_note
    from kgrec.settings import load_settings
    from kgrec.store import counts, jobs, snapshots, versions
    from kgrec.store.database import Database

    settings = load_settings()
    database = Database.open(settings)
    lines = {
        "home": str(settings.home),
        "database": database.url.set(query={}).render_as_string(hide_password=True),
        "cache": "off" if not settings.cache_ttl else "Redis" if settings.redis_url else "in each process",
        **{name: f"{count:,}" for name, count in counts.read(database)._asdict().items()},
    }
    for name, value in lines.items():
        print(f"{name:<10}{value}")
    if unknown := unknown_types(snapshots.type_names(database), settings.event_types):
        print(f"\n{unknown_types_note(unknown)}")

    kept = [version for version in versions.newest_first(database) if version.checksum]
    print("\nversions" if kept else "\nThere is no model yet: run `kgrec train`.")
    for version in kept:
        when = datetime.fromtimestamp(version.created_at, UTC).strftime("%Y-%m-%d %H:%M UTC")
        how = f"{version.settings['request']['preset']} preset, trained on {version.settings['device']}"
        events = counted(version.events, "event")
        print(f"  {version.version}{' (active)' * version.active}  {when}, {events}, {how}")
        if version.metrics:
            print("     " + ", ".join(f"{name} {value:.4f}" for name, value in version.metrics.items()))
    for job in jobs.unfinished(database):
        print(f"job {job.id}  {job.kind}, {job.state}  {job.progress.get('stage') or ''}")

    for active, checksum in ((v.version, v.checksum) for v in kept if v.active and v.checksum):
        bundle = Storage(settings).open(checksum)
        if ranker := bundle.parts.get(RANKER):
            print(f"\nsignals of version {active}\n  {', '.join(ranker.info['signals'])}")
        print("\nFAISS indexes")
        for name, built in bundle.built_indexes.items():
            search = "exact" if built["exact"] else f"approximate with recall {built['recall']:.3f}"
            device = VectorIndex(bundle, *name.split(".")).device
            print(f"  {name:<22}{counted(built['vectors'], 'vector')}, {search}, on {device}")
