"""kgrec's lists beside the simple methods', overall and for groups of users."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from kgrec.data.feedback import Feedback
from kgrec.kernels.arrays import Floats, Ints, Mask
from kgrec.training.engine.holdout import hold_out
from kgrec.training.engine.run import Run

from .exam import Exam, of_sampled_users, wanted
from .intervals import Estimate, mean_of
from .metrics import RANKING, coverage, novelty
from .questions import Question
from .results import Figures, Group, NewItems, Ranking
from .rivals.ease import EXACT_ITEMS, PENALTIES, ease_lists
from .rivals.knn import knn_lists
from .rivals.lists import Histories

OURS = ("auto", "kdgat")
AMONG_NEW = "auto among new items"
TUNING_USERS = 3_000


def ranking_questions(exam: Exam) -> dict[str, Question]:
    questions: dict[str, Question] = {model: exam.question(model) for model in (*OURS, "popular")}
    return questions | {AMONG_NEW: exam.on(exam.new_items).question("auto", exam.new_items)}


def compare(exam: Exam, answers: Mapping[str, Ints], feedback: Feedback, run: Run) -> Ranking:
    penalty, histories = _tuned_penalty(exam, feedback, run), Histories(exam.known, feedback)
    (ease,) = ease_lists(histories, exam.users, exam.k, [penalty], lambda done: run.report("EASE", done))
    run.report("Item-kNN", 0)
    lists = {model: answers[model] for model in OURS}
    lists |= {
        "EASE": ease,
        "item-kNN": knn_lists(histories, exam.users, exam.k),
        "popular": answers["popular"],
    }
    marks = {model: exam.marks(listed) for model, listed in lists.items()}
    return Ranking(
        models={model: _figures(marks[model]) | _variety(exam, lists[model]) for model in lists},
        differences={
            ours: {
                other: _figures({metric: marks[ours][metric] - marks[other][metric] for metric in RANKING})
                for other in lists
                if other != ours
            }
            for ours in OURS
        },
        groups=[*_by_history(exam, marks), *_on_new_items(exam, lists)],
        among_new_items=_among_new_items(exam, answers[AMONG_NEW], run.seed),
        ease_penalty=penalty,
        ease_is_exact=len(exam.known.item_ids) <= EXACT_ITEMS,
    )


def catalogue_size(exam: Exam) -> int:
    return int(np.count_nonzero(exam.users_per_item)) + len(exam.new_items)


def _tuned_penalty(exam: Exam, feedback: Feedback, run: Run) -> float:
    """On part of the known events, held out in the way that steers kgrec's own training."""
    holdout = hold_out(exam.known, run.seed)
    relevant = of_sampled_users(wanted(holdout.hidden, feedback), TUNING_USERS, run.seed)
    validation, histories = Exam(holdout.visible, relevant, exam.k), Histories(holdout.visible, feedback)
    tried = ease_lists(
        histories, validation.users, exam.k, PENALTIES, lambda done: run.report("Tuning EASE", done)
    )
    return PENALTIES[np.argmax([validation.marks(lists)["ndcg"].sum() for lists in tried])]


def _figures(per_user: Mapping[str, Floats]) -> Figures:
    return {name: mean_of(values) for name, values in per_user.items()}


def _variety(exam: Exam, lists: Ints) -> Figures:
    """Coverage has no interval: a resample has fewer distinct users, and so always covers less."""
    known_users = int(np.count_nonzero(np.diff(exam.known.log.offsets)))
    return {
        "coverage": Estimate(coverage(lists, catalogue_size(exam))),
        "novelty": mean_of(novelty(lists, exam.users_per_item, known_users)),
    }


def _by_history(exam: Exam, marks: Mapping[str, Mapping[str, Floats]]) -> Iterator[Group]:
    for name, members in history_groups(np.diff(exam.known.log.distinct().offsets)[exam.users]):
        ndcg = _figures({model: marked["ndcg"][members] for model, marked in marks.items()})
        yield Group(name, int(members.sum()), ndcg)


def history_groups(lengths: Ints) -> Iterator[tuple[str, Mask]]:
    """Users with no history, then the others in up to four groups of about equal size."""
    if (is_new := lengths == 0).any():
        yield "new users", is_new
    if not is_new.all():
        tops = np.unique(np.quantile(lengths[~is_new], [0.25, 0.5, 0.75, 1], method="lower")).tolist()
        for below, top in pairwise([0, *tops]):
            members = (lengths > below) & (lengths <= top)
            span = f"{least:,} to {top:,}" if (least := lengths[members].min()) < top else f"{top:,}"
            yield f"history of {span}", members


def _on_new_items(exam: Exam, lists: Mapping[str, Ints]) -> Iterator[Group]:
    """The same lists, where only an item with no known event is a hit."""
    part = exam.on(np.flatnonzero(exam.users_per_item == 0))
    if len(part.users):
        members = np.isin(exam.users, part.users)
        ndcg = _figures({model: part.marks(listed[members])["ndcg"] for model, listed in lists.items()})
        yield Group("new items", len(part.users), ndcg)


def _among_new_items(exam: Exam, lists: Ints, seed: int) -> NewItems | None:
    part = exam.on(exam.new_items)
    if not len(part.users):
        return None
    ranked = {"auto": lists, "random order": part.guesses(exam.new_items, seed)}
    ndcg = _figures({name: part.marks(listed)["ndcg"] for name, listed in ranked.items()})
    return NewItems(len(exam.new_items), len(part.users), ndcg)
