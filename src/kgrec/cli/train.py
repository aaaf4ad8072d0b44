from enum import StrEnum
from typing import Annotated

import typer

from ..errors import InvalidInput, first_problem
from .progress import progress_bars


class Preset(StrEnum):
    default = "default"
    paper = "paper"


class Only(StrEnum):
    ranking = "ranking"
    ratings = "ratings"


class Device(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


def train(
    preset: Annotated[
        Preset, typer.Option(help="paper: the published recipes, far slower.")
    ] = Preset.default,
    only: Annotated[Only | None, typer.Option(help="Train one model, and carry the other over.")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Such as ranking.steps=500; repeatable."),
    ] = None,
    seed: Annotated[int, typer.Option(help="With the same threads, a CPU repeats a model exactly.")] = 0,
    threads: Annotated[int | None, typer.Option(help="Default: every core.")] = None,
    device: Annotated[Device, typer.Option(help="auto: a GPU if there is one.")] = Device.auto,
    warm_start: Annotated[bool, typer.Option("--warm-start", help="Update the active version.")] = False,
) -> None:
    """Train on the stored data, and make the result the active version.

    Running servers switch to it by themselves.
    """
    from pydantic import ValidationError

    from ..recipes.request import TrainingRequest
    from ..settings import load_settings
    from ..store import counts, versions
    from ..store.database import Database

    given = {"preset": preset.value, "only": only and only.value, "seed": seed, "threads": threads}
    try:
        request = TrainingRequest.model_validate(
            given
            | {
                "settings": dict(map(_setting, changes or [])),
                "device": device.value,
                "warm_start": warm_start,
            }
        )
    except ValidationError as error:
        raise InvalidInput(first_problem(error)) from None
    settings = load_settings()
    database = Database.open(settings)
    if not counts.read(database).events:
        raise InvalidInput("There are no interactions to train on: run `kgrec import` first.")

    if versions.active(database) is None:
        typer.echo(
            "The first training after installing also compiles kernels, for about half a minute.", err=True
        )

    from ..training.release import Watchers, train_and_publish
    from ..training.worker.housekeeping import tidy_versions

    with progress_bars() as report:
        published = train_and_publish(database, settings, request, Watchers(report))
    if published:
        number, trained = published
        print(f"Version {number} is active: {trained.events:,} events in {trained.timings['total']:.1f} s.")
        for name, value in trained.metrics.items():
            print(f"  {name:<24}{value:.4f}")
        print(*trained.notes, sep="\n")
        tidy_versions(database, settings)


def _setting(text: str) -> tuple[str, str | None]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InvalidInput(f"--set needs KEY=VALUE, not {text!r}.")
    return key.strip(), None if value.lower() in ("none", "null") else value
