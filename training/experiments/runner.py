"""Runs the rows of an experiment, once for each seed and fold."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import torch

from kgrec.data.snapshot import Snapshot
from kgrec.errors import Conflict, InvalidInput
from kgrec.schema.recipes.experiments import Experiment, Row
from kgrec.schema.recipes.request import TrainingRequest
from kgrec.settings import Settings
from kgrec.training.baselines.ratings import require_surprise
from kgrec.training.engine.run import Run, Skipped
from kgrec.training.ratings.data import rating_data

from .ledger import Folder, Ledger, Result
from .protocol import FOLDS, fold, k_core, split_by_user
from .trials import rank, rate


@dataclass(frozen=True)
class Scope:
    """How much of an experiment to run."""

    request: TrainingRequest  # its settings change every row, unless the row is about them
    seeds: int
    folds: int  # ratings: the first so many of the five
    core: int  # ranking: the k of the k-core
    epochs: int | None  # ranking: the most for the baselines and the preset `paper`


class Findings(NamedTuple):
    method: str
    results: dict[str, list[Result]]  # for each row, one for each seed and fold


class Job(NamedTuple):
    label: str
    repeat: str
    seed: int
    configuration: Mapping[str, object]  # all that decides the result, besides the data and the seed
    work: Callable[[Run], Result]


def run_experiment(
    experiment: Experiment,
    snapshot: Snapshot,
    scope: Scope,
    settings: Settings,
    folder: Path,
    device: torch.device,
    report: Callable[[str, float], None],
) -> Findings:
    if experiment.task == "ranking":
        method, jobs = _ranking_jobs(experiment, snapshot, scope)
    else:
        method, jobs = _rating_jobs(experiment, snapshot, scope, settings)
    ledger = Ledger(folder, snapshot)
    results: dict[str, list[Result]] = {row.label: [] for row in experiment.rows}
    for number, job in enumerate(jobs, 1):
        stage = f"Run {number} of {len(jobs)}: {job.label}, {job.repeat}"
        compute = partial(_carry_out, job, device, partial(report, stage))
        results[job.label].append(ledger.result({**job.configuration, "seed": job.seed}, compute))
    return Findings(method, results)


def _carry_out(job: Job, device: torch.device, report: Callable[[float], None], shelf: Folder) -> Result:
    report(0)
    return job.work(Run(device, job.seed, lambda _, done: report(done), shelf=shelf))


def _ranking_jobs(experiment: Experiment, snapshot: Snapshot, scope: Scope) -> tuple[str, list[Job]]:
    core = k_core(snapshot, scope.core)
    if not len(core.log.events):
        raise InvalidInput(f"No users and items all have {scope.core} interactions: lower --core.")
    split_of = lru_cache(maxsize=1)(partial(split_by_user, core))

    def job(seed: int, row: Row) -> Job:
        budget = {"epochs": scope.epochs} if scope.epochs and row.preset == "paper" else {}
        # Past the request's own checks, which refuse what cannot be served.
        recipe = _in_preset(scope.request, row).recipes().ranking.model_copy(update={**budget, **row.changes})
        configuration = {"core": scope.core, "baseline": row.baseline, "ranking": recipe.model_dump()}
        return Job(
            row.label,
            f"seed {seed}",
            seed,
            configuration,
            lambda run: rank(row.baseline, recipe, split_of(seed), run),
        )

    epochs = scope.epochs or _in_preset(scope.request, Row("")).recipes().ranking.epochs
    method = (
        f"The {scope.core}-core has {len(core.user_ids):,} users, {len(core.item_ids):,} items and "
        f"{len(core.log.distinct().events):,} interactions. Seeds: {scope.seeds}. Epochs: at most {epochs}."
    )
    return method, [job(*each) for each in product(range(scope.seeds), experiment.rows)]


def _rating_jobs(
    experiment: Experiment, snapshot: Snapshot, scope: Scope, settings: Settings
) -> tuple[str, list[Job]]:
    if any(row.baseline for row in experiment.rows):
        require_surprise()
    try:
        data = rating_data(snapshot, settings.rating_scale)
    except Skipped as why:
        raise Conflict(f"The rating experiments cannot run: {why}.") from None
    scale, fold_of = data.units.scale, lru_cache(maxsize=1)(partial(fold, snapshot))

    def job(seed: int, number: int, row: Row) -> Job:
        changes = scope.request.settings_in_full() | {f"ratings.{key}": to for key, to in row.changes.items()}
        request = _in_preset(scope.request, row).model_copy(update={"settings": changes, "seed": seed})
        model = row.baseline or request.recipes().ratings.model_dump()
        return Job(
            row.label,
            f"seed {seed}, fold {number + 1}",
            seed,
            {"fold": number, "scale": scale, "ratings": model},
            lambda run: rate(row.baseline, request, fold_of(seed, number), scale, run),
        )

    method = (
        f"There are {len(data.log.events):,} ratings. Seeds: {scope.seeds}. Folds: {scope.folds} of {FOLDS}."
    )
    return method, [job(*each) for each in product(range(scope.seeds), range(scope.folds), experiment.rows)]


def _in_preset(request: TrainingRequest, row: Row) -> TrainingRequest:
    return request.model_copy(update={"preset": row.preset})
