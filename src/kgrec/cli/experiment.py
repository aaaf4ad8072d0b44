from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from kgrec.errors import InvalidInput
from kgrec.schema.recipes.experiments import EXPERIMENTS, Experiment
from kgrec.startup import heavy_imports
lazy from kgrec.data.feedback import Feedback
lazy from kgrec.settings import load_settings
lazy from kgrec.store import snapshots
lazy from kgrec.store.database import Database

from .progress import progress_bars
from .training_options import Changes, DeviceOption, Threads, training_request


def experiment(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of {', '.join(EXPERIMENTS)}.")],
    rows: Annotated[
        list[str] | None, typer.Option("--row", metavar="LABEL", help="Only this row; repeatable.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Repeats, each with another split.")] = 1,
    core: Annotated[int, typer.Option(min=1, help="Ranking: keep users and items with so many each.")] = 5,
    epochs: Annotated[int | None, typer.Option(min=1, help="Ranking: the most. Default: 500.")] = None,
    folds: Annotated[int, typer.Option(min=1, max=5, help="Ratings: run so many of the five.")] = 5,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="For tables, figures and runs.")] = Path(
        "experiments"
    ),
    changes: Changes = None,
    threads: Threads = None,
    device: DeviceOption = "auto",
) -> None:
    """Run one of the two papers' experiments on the stored data.

    Run it again to go on after an interruption. The active version stays as it is.
    """
    chosen = _chosen(name, rows)
    request = training_request(changes, preset="paper", only=chosen.task, threads=threads, device=device)
    settings = load_settings()
    snapshot = snapshots.read(Database.open(settings))
    snapshot = snapshot.counted(Feedback(snapshot.type_names, settings.event_types))
    if not len(snapshot.log.events):
        raise InvalidInput("There are no interactions to experiment on: run `kgrec import` first.")

    with heavy_imports():
        from kgrec.training.engine.run import choose_device, reuse_memory, use_threads
        from kgrec.training.experiments.report import markdown, save_figure
        from kgrec.training.experiments.runner import Scope, run_experiment
        from kgrec.training.experiments.summary import summarise

    use_threads(request.threads)
    reuse_memory()
    scope = Scope(request, seeds, folds, core, epochs)
    with progress_bars() as report:
        found = run_experiment(
            chosen, snapshot, scope, settings, out / "runs", choose_device(request.device), report
        )
    summary, method = summarise(chosen, found.results), found.method
    if changes:
        method += f" Changed: {', '.join(changes)}."
    print(text := markdown(chosen.title, method, summary))
    (table := out / f"{name}.md").write_text(text + "\n", encoding="utf-8")
    save_figure(chosen.title, summary, figure := out / f"{name}.png")
    typer.echo(f"Wrote {table} and {figure}.", err=True)


def _chosen(name: str, labels: list[str] | None) -> Experiment:
    if (whole := EXPERIMENTS.get(name)) is None:
        raise InvalidInput(f"There is no experiment {name!r}; choose from {', '.join(EXPERIMENTS)}.")
    known = [row.label for row in whole.rows]
    if unknown := [label for label in labels or [] if label not in known]:
        raise InvalidInput(
            f"The experiment {name} has no row {unknown[0]!r}; choose from {', '.join(known)}."
        )
    return replace(whole, rows=tuple(row for row in whole.rows if row.label in (labels or known)))
