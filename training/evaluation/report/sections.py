"""The tables of an evaluation, which the terminal and the page both show."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from kgrec.training.evaluation.results import (
    Evaluation,
    Figures,
    GraphStudy,
    Ranking,
    RatingErrors,
    VisitScores,
)
from kgrec.wording import counted

from .findings import TARGETS, among_new_items

HEADINGS = {
    "ndcg": "NDCG",
    "recall": "Recall",
    "mrr": "MRR",
    "hit": "Hit",
    "precision": "Precision",
    "coverage": "Coverage",
    "novelty": "Novelty",
    "rmse": "RMSE",
    "mae": "MAE",
}
CLEAR = "An interval that leaves out zero is a clear difference."


@dataclass(frozen=True)
class Section:
    title: str
    about: str
    rows: dict[str, Figures]  # by the row's heading, then the column's
    panels: dict[str, Figures]  # to plot: by title, then label
    remarks: list[str] = field(default_factory=list)
    is_change: bool = False  # its figures are differences, so their signs matter
    has_one_scale: bool = False  # for all of its panels

    @property
    def columns(self) -> list[str]:
        return list(next(iter(self.rows.values())))

    def number(self, value: float) -> str:
        return f"{value:+.4f}" if self.is_change else f"{value:.4f}"


def sections(evaluation: Evaluation) -> list[Section]:
    ranking, k = evaluation.ranking, evaluation.setup.k
    found = list(_next_visit(evaluation.next_visit, k)) if evaluation.next_visit else []
    found += [
        _overall(ranking, k, evaluation.setup.cut is not None),
        _differences(ranking, k),
        _groups(ranking, k),
    ]
    if evaluation.ratings:
        found.append(_ratings(evaluation.ratings))
    if evaluation.graph and (evaluation.graph.known_items or evaluation.graph.new_items):
        found.append(_graph(evaluation.graph, k))
    return found


def _next_visit(targets: dict[str, VisitScores], k: int) -> Iterator[Section]:
    rows = _headed(targets["all"].models)
    yield Section(
        f"The next visit, in lists of {k}",
        "Each later visit is asked for with its user's events up to then. A visit is an order, or a user's "
        "events of one time. The simple methods were tuned on earlier visits.",
        rows,
        _columns(rows, "NDCG", "Recall", "Hit"),
        [] if "repeats" in targets else ["No repeat could be listed here, so every hit is new to its user."],
    )
    if parts := {name: scores for name, scores in targets.items() if name != "all"}:
        panels = {f"{TARGETS[name]} ({part.visits:,})": _ndcg(part.models) for name, part in parts.items()}
        yield Section(
            f"Repeats and first purchases, NDCG@{k}",
            "For repeats, only the items that the user has had are ranked, and for first purchases only the "
            "others. The number of visits that have such an item is in brackets.",
            _columns(panels, *rows),
            panels,
        )
    gains = {
        TARGETS[name]: {f"over {other}": gain for other, gain in _ndcg(scores.differences).items()}
        for name, scores in targets.items()
    }
    yield Section(
        f"What auto gains on the next visit, in NDCG@{k}",
        f"Each visit is compared under both models. {CLEAR}",
        _columns(gains, *gains[TARGETS["all"]]),
        gains,
        is_change=True,
    )


def _overall(ranking: Ranking, k: int, has_cut: bool) -> Section:
    rows = _headed(ranking.models)
    remarks = [f"EASE's penalty of {ranking.ease_penalty:,g} was tuned on part of the known events."]
    if not ranking.ease_is_exact:
        remarks.append("With so many items it is solved in blocks, so the exact EASE may score higher.")
    return Section(
        f"One list of {k} for all that followed the cut" if has_cut else f"Lists of {k}",
        "Each user gets one list, from their known events, as for an e-mail. "
        "Every unseen item is ranked. Coverage is the share of the catalogue that is in somebody's list. "
        "Novelty is in bits, and rises as the listed items get rarer.",
        rows,
        _columns(rows, "NDCG", "Coverage", "Novelty"),
        remarks,
    )


def _differences(ranking: Ranking, k: int) -> Section:
    rows = _headed({f"over {other}": gains for other, gains in ranking.differences["auto"].items()})
    return Section(
        f"What auto gains in those lists, at {k}",
        f"Each user is compared under both models. {CLEAR}",
        rows,
        _columns(rows, "NDCG", "Recall"),
        is_change=True,
    )


def _groups(ranking: Ranking, k: int) -> Section:
    rows = {f"{group.name} ({group.users:,})": group.ndcg for group in ranking.groups}
    return Section(
        f"NDCG@{k} of those lists, by group",
        "The number of users is in brackets. A history is the items that a user had before the test. "
        "New users and new items had no event then, and the row for new items counts only those as hits.",
        rows,
        rows,
        [among_new_items(ranking.among_new_items, k)] if ranking.among_new_items else [],
        has_one_scale=True,
    )


def _ratings(ratings: RatingErrors) -> Section:
    rows = _headed(ratings.models)
    about = f"Errors on {counted(ratings.pairs, 'hidden rating')}. Lower is better."
    return Section("Predicted ratings", about, rows, _columns(rows, "RMSE", "MAE"))


def _graph(graph: GraphStudy, k: int) -> Section:
    effects = {"known items": graph.known_items, "new items": graph.new_items}
    rows = {f"{kind} ({effect.users:,})": effect.ndcg for kind, effect in effects.items() if effect}
    return Section(
        f"Does the graph help? NDCG@{k} of auto",
        "Three more trainings, in which some items lose their events and are ranked apart as new items. "
        "Without the graph, those come in a random order. The number of users is in brackets.",
        rows,
        rows,
        [
            f"The {source} reach {found.items:,} items. By them, items that share users are "
            f"{found.ratio:.2f} times as alike as with shuffled links."
            for source, found in graph.agreement.items()
        ],
    )


def _ndcg(models: dict[str, Figures]) -> Figures:
    return {model: figures["ndcg"] for model, figures in models.items()}


def _headed(models: dict[str, Figures]) -> dict[str, Figures]:
    return {
        model: {heading: figures[name] for name, heading in HEADINGS.items() if name in figures}
        for model, figures in models.items()
    }


def _columns(rows: dict[str, Figures], *headings: str) -> dict[str, Figures]:
    return {heading: {name: row[heading] for name, row in rows.items()} for heading in headings}
