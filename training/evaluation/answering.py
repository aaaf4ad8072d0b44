"""Answers a trial's questions with the code that serves. It runs in a process without torch."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from kgrec.bundle import format
from kgrec.bundle.parts import CATALOGUE, RATINGS
from kgrec.kernels.arrays import Floats, Ints
from kgrec.ranking.standalone import Standalone
from kgrec.rating.pairs import Pairs
from kgrec.schema.options import RecommendOptions

from .questions import Question, Ratings, TopItems


def answer_all(
    folder: Path, user_ids: list[str], item_ids: list[str], questions: Mapping[str, Question]
) -> dict[str, Ints | Floats | None]:
    """The ids name the rows in which the questions are put and answered."""
    bundle = format.read(folder)
    version, answers = Standalone(bundle, bundle.parts[CATALOGUE]), dict[str, Ints | Floats | None]()
    for name, question in questions.items():
        users = [user_ids[row] for row in question.users.tolist()]
        if isinstance(question, TopItems):
            answers[name] = _top_items(version, question, users, item_ids)
        else:
            answers[name] = _ratings(version, question, users, item_ids)
    return answers


def _top_items(version: Standalone, question: TopItems, user_ids: list[str], item_ids: list[str]) -> Ints:
    catalogue, theirs = version.catalogue, version.catalogue.enrol(item_ids)
    ours = np.argsort(theirs).astype(np.int32)
    # By stock rather than by `candidates`, whose ids would be looked up again for each user.
    catalogue.available[:] = catalogue.exists
    if question.among is not None:
        catalogue.available[np.delete(theirs, question.among)] = False
    options = RecommendOptions.model_validate(
        {"model": question.model, "k": question.k, "include_seen": False}
    )
    lists = np.full((len(user_ids), question.k), -1, np.int32)
    for at, listing in enumerate(
        version.recommender.recommend_each(user_ids, version.load_profiles, options)
    ):
        lists[at, : len(listing.items.rows)] = ours[listing.items.rows]
    return lists


def _ratings(
    version: Standalone, question: Ratings, user_ids: list[str], item_ids: list[str]
) -> Floats | None:
    if RATINGS not in version.bundle.parts:
        return None
    pairs = Pairs(version.catalogue, user_ids, [item_ids[row] for row in question.items.tolist()])
    return pairs.estimates(version.recommender.predictor, version.load_profiles(pairs.users)).ratings
