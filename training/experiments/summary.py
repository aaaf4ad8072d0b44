"""What an experiment's runs come to: the cells of its table, and the points of its figure."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from kgrec.kernels.arrays import Floats, Ints, Mask
from kgrec.schema.recipes.experiments import Experiment
from kgrec.training.evaluation.intervals import Estimate, mean_of, resampled_means
from kgrec.training.evaluation.metrics import RANKING

from .ledger import Result

GROUPS = 4
HEADINGS = {"recall": "Recall", "mrr": "MRR", "ndcg": "NDCG", "hit": "Hit", "precision": "Precision"}
NONE = "–"

Results = Mapping[str, Sequence[Result]]


class Panel(NamedTuple):
    quantity: str
    series: dict[str, dict[Any, Estimate]]  # by name, then by place: a label or a number
    joined: bool
    along: str = ""


class Summary(NamedTuple):
    table: dict[str, dict[str, str]]  # by row, then by heading
    legend: str
    panels: list[Panel]


def summarise(experiment: Experiment, results: Results) -> Summary:
    if experiment.task == "ratings":
        return _of_ratings(experiment, results)
    return (_by_history if experiment.by_history else _of_ranking)(experiment, results)


def history_groups(lengths: Ints) -> dict[str, Mask]:
    """Return four groups of users with about the same total of interactions. Equal lengths stay together."""
    ordered = np.sort(lengths)
    totals = ordered.cumsum()
    longest = np.unique(ordered[np.searchsorted(totals, totals[-1] * np.arange(1, GROUPS + 1) / GROUPS)])
    groups = np.searchsorted(longest, lengths) == np.arange(len(longest))[:, None]
    return {f"{lengths[group].min()}–{lengths[group].max()}": group for group in groups}


def _of_ranking(experiment: Experiment, results: Results) -> Summary:
    table, reference = {}, results.get(experiment.reference)
    for label, runs in results.items():
        cells = {HEADINGS[metric]: f"{_mean(runs, metric).mean():.4f}" for metric in RANKING}
        cells["NDCG's s.d."] = _deviation(runs, "ndcg")
        if reference:
            change = _change(_mean(runs, "ndcg"), _mean(reference, "ndcg"))
            cells[f"NDCG against {experiment.reference}"] = NONE if runs is reference else change
        table[label] = cells | {"best epoch": ", ".join(str(run.get("epoch", NONE)) for run in runs)}
    panels = [
        _panel(
            experiment,
            f"{HEADINGS[metric]}@10",
            {row: mean_of(_mean(runs, metric)) for row, runs in results.items()},
        )
        for metric in ("recall", "ndcg")
    ]
    return Summary(table, "Means at 10. The s.d. is over seeds, and intervals are 95%, over users.", panels)


def _by_history(experiment: Experiment, results: Results) -> Summary:
    groups = history_groups(next(iter(results.values()))[0]["history"])
    ndcg = {
        label: {name: _mean(runs, "ndcg")[group] for name, group in groups.items()}
        for label, runs in results.items()
    }
    table = {"users": {name: f"{group.sum():,}" for name, group in groups.items()}}
    table |= {
        label: {name: f"{values.mean():.4f}" for name, values in row.items()} for label, row in ndcg.items()
    }
    baselines = [row.label for row in experiment.rows if row.baseline]
    if baselines and (ours := ndcg.get(experiment.reference)):
        best = max(baselines, key=lambda label: _mean(results[label], "ndcg").mean())
        for label in dict.fromkeys([baselines[0], best]):
            table[f"{experiment.reference} against {label}"] = {
                name: _change(ours[name], ndcg[label][name]) for name in groups
            }
    series = {
        label: {name: Estimate(float(values.mean())) for name, values in row.items()}
        for label, row in ndcg.items()
    }
    legend = "Columns are a user's items in training. Intervals are 95%, over users."
    return Summary(table, legend, [Panel("NDCG@10", series, True, "items in the user's history")])


def _of_ratings(experiment: Experiment, results: Results) -> Summary:
    table = {
        label: {
            "RMSE": f"{_mean(runs, 'rmse'):.4f}",
            "RMSE's s.d.": _deviation(runs, "rmse"),
            "MAE": f"{_mean(runs, 'mae'):.4f}",
        }
        for label, runs in results.items()
    }
    panels = [
        _panel(experiment, metric.upper(), {row: _range(runs, metric) for row, runs in results.items()})
        for metric in ("rmse", "mae")
    ]
    if experiment.loss:
        name = f"{experiment.loss} loss"
        # Folds can differ by a step, so the curves are those of the first.
        curves = {
            row.label: {step: Estimate(loss) for step, loss in results[row.label][0][name]}
            for row in reversed(experiment.rows)  # `default` goes underneath, since it may repeat another
        }
        panels[1] = Panel(name, curves, True, "step")
        for label, runs in results.items():
            table[label][f"last {name}"] = f"{np.mean([run[name][-1, 1] for run in runs]):.4f}"
    return Summary(
        table, "Means and s.d. are over folds and seeds. A bar in the figure is their range.", panels
    )


def _panel(experiment: Experiment, quantity: str, points: dict[str, Estimate]) -> Panel:
    """A sweep's line passes through the preset `paper` only."""
    series: dict[str, dict[str, Estimate]] = {}
    for row in experiment.rows:
        series.setdefault("baselines" if row.baseline else row.preset, {})[row.label] = points[row.label]
    return Panel(quantity, series, experiment.is_sweep)


def _mean(runs: Sequence[Result], name: str) -> Floats:
    """Average over the runs. Every seed tests the same users, so their values line up."""
    return np.mean([run[name] for run in runs], axis=0)


def _deviation(runs: Sequence[Result], name: str) -> str:
    return f"{np.std([run[name].mean() for run in runs], ddof=1):.4f}" if len(runs) > 1 else NONE


def _range(runs: Sequence[Result], name: str) -> Estimate:
    values = [float(run[name]) for run in runs]
    return Estimate(float(_mean(runs, name)), min(values), max(values))


def _change(values: Floats, reference: Floats) -> str:
    """Return how far the mean is above the reference's, with its interval from paired resamples."""
    if not (bases := resampled_means(reference)).all():
        return NONE
    change = Estimate.of(resampled_means(values) / bases - 1)
    return f"{change.value:+.1%}" + (
        "" if change.low is None else f" ({change.low:+.1%}, {change.high:+.1%})"
    )
