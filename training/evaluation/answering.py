"""Answers a trial's questions with the code that serves. It runs in a process without torch."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from kgrec.bundle import format
from kgrec.bundle.parts import CATALOGUE, RATINGS
from kgrec.kernels.arrays import Floats, Ints
from kgrec.ranking.lists.model import Listing
from kgrec.ranking.recommender import USERS_AT_ONCE, pools_for
from kgrec.ranking.standalone import Standalone
from kgrec.rating.pairs import Pairs
from kgrec.schema.options import RecommendOptions

from .questions import NextVisits, Question, Ratings, TopItems


def answer_all(
    folder: Path,
    unseen_only: dict[str, Any],
    user_ids: list[str],
    item_ids: list[str],
    questions: Mapping[str, Question],
) -> dict[str, Ints | Floats | None]:
    """The ids name the rows in which the questions are put and answered.

    `unseen_only` replaces the catalogue's settings where a list may hold nothing that its user has had.
    """
    bundle, answers = format.read(folder), dict[str, Ints | Floats | None]()

    @cache
    def version(hides_seen: bool) -> Standalone:
        catalogue = bundle.parts[CATALOGUE]
        return Standalone(bundle, replace(catalogue, info=unseen_only) if hides_seen else catalogue)

    for name, question in questions.items():
        users = [user_ids[row] for row in question.users.tolist()]
        match question:
            case TopItems():
                answers[name] = _top_items(version(True), question, users, item_ids)
            case NextVisits(target=target):
                answers[name] = _next_visits(version(target == "first_purchases"), question, users, item_ids)
            case Ratings():
                answers[name] = _ratings(version(True), question, users, item_ids)
    return answers


def _top_items(version: Standalone, question: TopItems, user_ids: list[str], item_ids: list[str]) -> Ints:
    theirs = _stock(version, item_ids, question.among)
    options = RecommendOptions.model_validate(
        {"model": question.model, "k": question.k, "include_seen": False}
    )
    listings = version.recommender.recommend_each(user_ids, version.load_profiles, options)
    return _lists(listings, theirs, len(user_ids), question.k)


def _next_visits(version: Standalone, question: NextVisits, user_ids: list[str], item_ids: list[str]) -> Ints:
    theirs, recommender = _stock(version, item_ids, None), version.recommender
    include_seen = False if question.target == "first_purchases" else None
    options = RecommendOptions.model_validate(
        {"model": question.model, "k": question.k, "include_seen": include_seen}
    )

    def listings() -> Iterator[Listing]:
        visits = zip(user_ids, question.visits.tolist(), question.times.tolist(), strict=True)
        for batch in batched(visits, USERS_AT_ONCE, strict=False):
            requests = []
            for user_id, visit, at in batch:
                history, (profile,) = question.histories.of(visit), version.load_profiles([user_id])
                profile.events = replace(history, items=theirs[history.items])
                had = (
                    [item_ids[row] for row in set(history.items.tolist())]
                    if question.target == "repeats"
                    else None
                )
                requests.append(
                    recommender.prepare(profile, options.model_copy(update={"at": at, "candidates": had}))
                )
            yield from map(recommender.page, requests, pools_for(requests), strict=True)

    return _lists(listings(), theirs, len(user_ids), question.k)


def _stock(version: Standalone, item_ids: list[str], among: Ints | None) -> Ints:
    """Make these items available, or all of them, and return the version's row of every item."""
    catalogue, theirs = version.catalogue, version.catalogue.enrol(item_ids)
    # By stock rather than by `candidates`, whose ids would be looked up again for each user.
    catalogue.available[:] = catalogue.exists
    if among is not None:
        catalogue.available[np.delete(theirs, among)] = False
    return theirs


def _lists(listings: Iterable[Listing], theirs: Ints, count: int, k: int) -> Ints:
    ours, lists = np.argsort(theirs).astype(np.int32), np.full((count, k), -1, np.int32)
    for row, listing in zip(lists, listings, strict=True):
        row[: len(listing.items.rows)] = ours[listing.items.rows]
    return lists


def _ratings(
    version: Standalone, question: Ratings, user_ids: list[str], item_ids: list[str]
) -> Floats | None:
    if RATINGS not in version.bundle.parts:
        return None
    pairs = Pairs(version.catalogue, user_ids, [item_ids[row] for row in question.items.tolist()])
    return pairs.estimates(version.recommender.predictor, version.load_profiles(pairs.users)).ratings
