"""Compares kgrec with the simple methods on one list for each user, overall and for groups of users."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from kgrec.data.feedback import Feedback
from kgrec.kernels.arrays import Floats, Ints, Mask
from kgrec.training.engine.holdout import hold_out
from kgrec.training.engine.run import Run

from .intervals import Estimate, mean_of
from .metrics import RANKING, coverage, novelty
from .peers.item_weights import EXACT_ITEMS, PENALTIES, Histories, ease_lists, knn_lists
from .questions import Question
from .results import Figures, Group, NewItems, Ranking
from .test_set import TestSet, of_sampled_users, wanted

OURS = ("auto", "kdgat")
AMONG_NEW = "auto among new items"
TUNING_USERS = 3_000


def ranking_questions(test_set: TestSet) -> dict[str, Question]:
    questions: dict[str, Question] = {model: test_set.question(model) for model in (*OURS, "popular")}
    return questions | {AMONG_NEW: test_set.on(test_set.new_items).question("auto", test_set.new_items)}


def compare(test_set: TestSet, answers: Mapping[str, Ints], feedback: Feedback, run: Run) -> Ranking:
    penalty, histories = _tuned_penalty(test_set, feedback, run), Histories(test_set.known, feedback)
    (ease,) = ease_lists(
        histories, test_set.users, test_set.k, [penalty], lambda done: run.report("EASE", done)
    )
    run.report("Item-kNN", 0)
    lists = {model: answers[model] for model in OURS}
    lists |= {
        "EASE": ease,
        "item-kNN": knn_lists(histories, test_set.users, test_set.k),
        "popular": answers["popular"],
    }
    metrics = {model: test_set.metrics(listed) for model, listed in lists.items()}
    return Ranking(
        models={model: _figures(metrics[model]) | _variety(test_set, lists[model]) for model in lists},
        differences={
            ours: {
                other: _figures(
                    {metric: metrics[ours][metric] - metrics[other][metric] for metric in RANKING}
                )
                for other in lists
                if other != ours
            }
            for ours in OURS
        },
        groups=[*_by_history(test_set, metrics), *_on_new_items(test_set, lists)],
        among_new_items=_among_new_items(test_set, answers[AMONG_NEW], run.seed),
        ease_penalty=penalty,
        ease_is_exact=len(test_set.known.item_ids) <= EXACT_ITEMS,
    )


def catalogue_size(test_set: TestSet) -> int:
    return int(np.count_nonzero(test_set.users_per_item)) + len(test_set.new_items)


def _tuned_penalty(test_set: TestSet, feedback: Feedback, run: Run) -> float:
    """Tune EASE on part of the known events, held out in the way that steers kgrec's own training."""
    holdout = hold_out(test_set.known, run.seed)
    relevant = of_sampled_users(wanted(holdout.hidden, feedback), TUNING_USERS, run.seed)
    validation, histories = (
        TestSet(holdout.visible, relevant, test_set.k),
        Histories(holdout.visible, feedback),
    )
    tried = ease_lists(
        histories, validation.users, test_set.k, PENALTIES, lambda done: run.report("Tuning EASE", done)
    )
    return PENALTIES[np.argmax([validation.metrics(lists)["ndcg"].sum() for lists in tried])]


def _figures(per_user: Mapping[str, Floats]) -> Figures:
    return {name: mean_of(values) for name, values in per_user.items()}


def _variety(test_set: TestSet, lists: Ints) -> Figures:
    """Coverage has no interval: a resample has fewer distinct users, and so always covers less."""
    known_users = int(np.count_nonzero(np.diff(test_set.known.log.offsets)))
    return {
        "coverage": Estimate(coverage(lists, catalogue_size(test_set))),
        "novelty": mean_of(novelty(lists, test_set.users_per_item, known_users)),
    }


def _by_history(test_set: TestSet, metrics: Mapping[str, Mapping[str, Floats]]) -> Iterator[Group]:
    for name, members in history_groups(np.diff(test_set.known.log.distinct().offsets)[test_set.users]):
        ndcg = _figures({model: values["ndcg"][members] for model, values in metrics.items()})
        yield Group(name, int(members.sum()), ndcg)


def history_groups(lengths: Ints) -> Iterator[tuple[str, Mask]]:
    """Yield the users with no history, and then the others in up to four groups of about equal size."""
    if (is_new := lengths == 0).any():
        yield "new users", is_new
    if not is_new.all():
        tops = np.unique(np.quantile(lengths[~is_new], [0.25, 0.5, 0.75, 1], method="lower")).tolist()
        for below, top in pairwise([0, *tops]):
            members = (lengths > below) & (lengths <= top)
            span = f"{least:,} to {top:,}" if (least := lengths[members].min()) < top else f"{top:,}"
            yield f"history of {span}", members


def _on_new_items(test_set: TestSet, lists: Mapping[str, Ints]) -> Iterator[Group]:
    """Score the same lists, where only an item with no known event is a hit."""
    part = test_set.on(np.flatnonzero(test_set.users_per_item == 0))
    if len(part.users):
        members = np.isin(test_set.users, part.users)
        ndcg = _figures({model: part.metrics(listed[members])["ndcg"] for model, listed in lists.items()})
        yield Group("new items", len(part.users), ndcg)


def _among_new_items(test_set: TestSet, lists: Ints, seed: int) -> NewItems | None:
    part = test_set.on(test_set.new_items)
    if not len(part.users):
        return None
    ranked = {"auto": lists, "random order": part.random_lists(test_set.new_items, seed)}
    ndcg = _figures({name: part.metrics(listed)["ndcg"] for name, listed in ranked.items()})
    return NewItems(len(test_set.new_items), len(part.users), ndcg)
