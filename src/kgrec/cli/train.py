from contextlib import nullcontext
from typing import Annotated

import typer

from kgrec.errors import InvalidInput
from kgrec.schema.recipes.request import Task
from kgrec.startup import heavy_imports
from kgrec.wording import counted

from .progress import progress_bars
from .training_options import (
    Changes,
    DeviceOption,
    PresetOption,
    Seed,
    Threads,
    training_request,
)


def train(
    preset: PresetOption = "default",
    only: Annotated[Task | None, typer.Option(help="Train one model, and carry the other over.")] = None,
    changes: Changes = None,
    seed: Seed = 0,
    threads: Threads = None,
    device: DeviceOption = "auto",
    warm_start: Annotated[bool, typer.Option("--warm-start", help="Update the active version.")] = False,
) -> None:
    """Train on the stored data, and make the result the active version.

    Running servers switch to it by themselves. It waits for a training that someone else asked for.
    """
    from kgrec.settings import load_settings
    from kgrec.store import counts, versions
    from kgrec.store.changes import head
    from kgrec.store.database import Database

    request = training_request(
        changes, preset=preset, only=only, seed=seed, threads=threads, device=device, warm_start=warm_start
    )
    settings = load_settings()
    database = Database.open(settings)
    if not counts.read(database).events:
        raise InvalidInput("There are no interactions to train on: run `kgrec import` first.")

    asked_at = head(database).revision
    if versions.active(database) is None:
        typer.echo("The first training after installing also compiles kernels, for about a minute.", err=True)

    with heavy_imports():
        from kgrec.training.engine import distributed
        from kgrec.training.release.version import ROLLED_BACK, Watchers, train_and_publish
        from kgrec.training.worker.housekeeping import tidy_versions
        from kgrec.training.worker.turn import training_turn

    with (
        progress_bars() as report,
        training_turn(database, request, report) if distributed.rank() == 0 else nullcontext(),
    ):
        published = train_and_publish(database, settings, request, Watchers(report), asked_at=asked_at)
    if published:
        number, trained, is_active = published
        state, events = "active" if is_active else "stored", counted(trained.events, "event")
        print(f"Version {number} is {state}: {events} in {trained.timings['total']:.1f} s.")
        if not is_active:
            print(f"{ROLLED_BACK} To serve it, use POST /admin/models/{number}/activate.")
        for name, value in trained.metrics.items():
            print(f"  {name:<24}{value:.4f}")
        print(*trained.notes, sep="\n")
        tidy_versions(database, settings)
