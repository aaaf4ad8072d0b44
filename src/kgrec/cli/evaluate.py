import tempfile
from pathlib import Path
from typing import Annotated

import typer

from kgrec.errors import InvalidInput
from kgrec.schema import limits
from kgrec.schema.recipes.evaluation import EvaluationRequest, Split
from kgrec.startup import heavy_imports

from .progress import progress_bars
from .training_options import (
    Changes,
    DeviceOption,
    PresetOption,
    Seed,
    Threads,
    training_request,
)

MOST_USERS = 50_000


def evaluate(
    split: Annotated[
        Split | None,
        typer.Option(
            help="Hide the log's last fifth, each user's last, or a random one. Default: time, if dated."
        ),
    ] = None,
    graph: Annotated[bool, typer.Option("--graph", help="Also find out if the graph helps. Slower.")] = False,
    k: Annotated[int, typer.Option("-k", "--k", min=1, max=limits.K, help="Items in each list.")] = 10,
    sample: Annotated[
        int, typer.Option(min=1, max=MOST_USERS, help="The most users, and visits, to score.")
    ] = 10_000,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="For the HTML and the JSON.")] = Path(
        "evaluation"
    ),
    preset: PresetOption = "default",
    changes: Changes = None,
    seed: Seed = 0,
    threads: Threads = None,
    device: DeviceOption = "auto",
) -> None:
    """Compare kgrec with simple methods on the stored data.

    It hides part of the data and trains on the rest. With times, it replays the visits that followed.
    The active version stays as it is.
    """
    from kgrec.settings import load_settings
    from kgrec.store import snapshots
    from kgrec.store.database import Database

    request = training_request(changes, preset=preset, seed=seed, threads=threads, device=device)
    settings = load_settings()
    snapshot = snapshots.read(Database.open(settings))
    if not len(snapshot.log.events):
        raise InvalidInput("There are no interactions to evaluate on: run `kgrec import` first.")
    out.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out).close()  # a folder that cannot be written fails now, not after training

    with heavy_imports():
        from kgrec.training.engine.run import Run, choose_device, reuse_memory, use_threads
        from kgrec.training.evaluation.evaluate import evaluate as evaluation_of
        from kgrec.training.evaluation.report.output import print_report, write_report

    use_threads(request.threads)
    reuse_memory()
    asked = EvaluationRequest(split, k, sample, graph, request)
    with progress_bars() as report:
        evaluation = evaluation_of(
            snapshot, asked, settings, Run(choose_device(request.device), seed, report)
        )
    written = write_report(evaluation, out)
    print_report(evaluation)
    typer.echo(f"Wrote {' and '.join(map(str, written))}.", err=True)
