"""What the figures say, in sentences."""

from datetime import UTC, datetime, timedelta

from kgrec.training.evaluation.comparison import OURS
from kgrec.training.evaluation.graph_study import SHUFFLED, WITH, WITHOUT
from kgrec.training.evaluation.intervals import LEVEL, Estimate
from kgrec.training.evaluation.rating_errors import MODEL
from kgrec.training.evaluation.results import (
    Evaluation,
    Figures,
    GraphEffect,
    GraphStudy,
    NewItems,
    RatingErrors,
)
from kgrec.wording import counted

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
TARGETS = {"all": "the next visit", "repeats": "repeats", "first_purchases": "first purchases"}


def findings(evaluation: Evaluation) -> list[str]:
    ndcg = f"NDCG@{evaluation.setup.k}"
    ranking, visits = evaluation.ranking, evaluation.next_visit or {}
    found = [
        f"On {TARGETS[target]}, {_on_lists(scores.models, scores.differences, ndcg)}"
        for target, scores in visits.items()
    ]
    opening = "With one list for all that followed the cut, " if visits else ""
    found.append(opening + _on_lists(ranking.models, ranking.differences["auto"], ndcg))
    if evaluation.ratings:
        found.append(_on_ratings(evaluation.ratings))
    if graph := evaluation.graph:
        found += [_on_graph("known", graph.known_items, ndcg), _on_graph("new", graph.new_items, ndcg)]
    return found


def warnings(graph: GraphStudy | None) -> list[str]:
    return [
        f"The {source} look attached to the wrong items, or say little about taste: items that share "
        f"users have {found.ratio:.2f} times as much in common as with shuffled links. "
        "Check that they use the interactions' item ids."
        for source, found in (graph.agreement if graph else {}).items()
        if not found.fits
    ]


def method(evaluation: Evaluation) -> str:
    setup, replayed = evaluation.setup, ""
    if evaluation.next_visit:
        visits = evaluation.next_visit["all"]
        replayed = f" Replayed {counted(visits.visits, 'visit')} by {counted(visits.users, 'user')}."
    if setup.cut is None:
        hidden = f"{'a random' if setup.split == 'random' else 'the latest'} fifth of each user's items"
    else:
        hidden = f"everything after {EPOCH + timedelta(seconds=setup.cut):%Y-%m-%d %H:%M} UTC"
    sample = f" of {setup.test_users:,}" if setup.scored_users < setup.test_users else ""
    return (
        f"Trained on {counted(setup.known_events, 'event')}, and tested on {hidden}: "
        f"{counted(setup.scored_pairs, 'interaction')} by {counted(setup.scored_users, 'user')}{sample}, "
        f"in a catalogue of {counted(setup.catalogue, 'item')}.{replayed}"
    )


def among_new_items(found: NewItems, k: int) -> str:
    scores = ", and ".join(f"{name} {_with_interval(ndcg)}" for name, ndcg in found.ndcg.items())
    items, users = counted(found.items, "new item"), counted(found.users, "user")
    return f"Ranking only the {items}, for {users}, NDCG@{k} is: {scores}."


def _on_lists(models: dict[str, Figures], gains: dict[str, Figures], ndcg: str) -> str:
    scores = {model: figures["ndcg"].value for model, figures in models.items()}
    peer = max((model for model in scores if model not in OURS), key=scores.__getitem__)
    gain = gains[peer]["ndcg"]
    return (
        f"auto {_verdict(gain.is_positive, gain.is_negative)} the best simple method, {peer}: {ndcg} is "
        f"{scores['auto']:.4f} against {scores[peer]:.4f}, a difference of {_with_interval(gain, '+')}."
    )


def _on_ratings(ratings: RatingErrors) -> str:
    errors = {model: figures["rmse"].value for model, figures in ratings.models.items()}
    peer = min(ratings.differences, key=errors.__getitem__)
    change = ratings.differences[peer]["rmse"]
    return (
        f"The rating model {_verdict(change.is_negative, change.is_positive)} the best simple method, "
        f"{peer}: RMSE is {errors[MODEL]:.4f} against {errors[peer]:.4f}, "
        f"a difference of {_with_interval(change, '+')}."
    )


def _on_graph(kind: str, effect: GraphEffect | None, ndcg: str) -> str:
    if effect is None:
        return f"For {kind} items, the split leaves no user with a history to judge the graph on."
    gain, over_shuffled = effect.differences[WITHOUT], effect.differences[SHUFFLED]
    if gain.is_positive:
        verdict = (
            "helps" if over_shuffled.is_positive else "helps, but not clearly more than shuffled links do"
        )
    else:
        verdict = "does harm" if gain.is_negative else "makes no clear difference"
    return (
        f"For {kind} items, the graph {verdict}: it adds {_with_interval(gain, '+')} to {ndcg}, which is "
        f"{effect.ndcg[WITH].value:.4f} with it and {effect.ndcg[SHUFFLED].value:.4f} with shuffled links."
    )


def _verdict(is_better: bool, is_worse: bool) -> str:
    return "beats" if is_better else "loses to" if is_worse else "cannot be told apart from"


def _with_interval(found: Estimate, sign: str = "") -> str:
    if found.low is None:
        return f"{found.value:{sign}.4f} (too few users for an interval)"
    return f"{found.value:{sign}.4f} ({LEVEL:.0%} interval {found.low:{sign}.4f} to {found.high:{sign}.4f})"
