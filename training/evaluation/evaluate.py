"""One evaluation from end to end: split, train, and judge."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from kgrec.data.feedback import Feedback
from kgrec.data.scale import infer_scale
from kgrec.data.snapshot import Snapshot
from kgrec.errors import Conflict
from kgrec.schema.recipes.evaluation import EvaluationRequest
from kgrec.settings import Settings
from kgrec.training.engine.run import Run

from .comparison import catalogue_size, compare, ranking_questions
from .graph_study import has_graph, study_graph
from .next_visit import compare_on_visits, replay_after, visit_questions
from .questions import Question, Ratings
from .rating_errors import hidden_ratings, rating_errors
from .results import Evaluation, Setup
from .splits import default_split, split_by
from .test_set import TestSet, of_sampled_users, wanted
from .trial import trial


def evaluate(snapshot: Snapshot, request: EvaluationRequest, settings: Settings, run: Run) -> Evaluation:
    if request.graph and not has_graph(snapshot):
        raise Conflict("There is no graph to judge: import triples, or items with attributes.")
    feedback = Feedback(snapshot.type_names, settings.event_types)
    snapshot = snapshot.counted(feedback)
    split = request.split or default_split(snapshot)
    known, hidden = split_by(split, snapshot, run.seed)
    sampled = of_sampled_users(hidden, request.sample, run.seed)
    test_set, rated = TestSet(known, wanted(sampled, feedback), request.k), hidden_ratings(snapshot, sampled)
    if not len(test_set.users):
        needs = (
            "items that users first met after the others" if split == "time" else "a user with three items"
        )
        raise Conflict(f"The split {split} leaves nothing to test on: it needs {needs}.")

    ranking_only = request.training.model_copy(update={"only": "ranking"})
    replay = (
        replay_after(known, snapshot, feedback, request.k, request.sample, run.seed)
        if split == "time"
        else None
    )
    questions = ranking_questions(test_set) | (visit_questions(replay) if replay else {})
    if len(rated.events):
        questions["ratings"] = Ratings(rated.users, rated.events.items)
    tried = trial(known, request.training if len(rated.events) else ranking_only, run, settings, questions)
    next_visit = compare_on_visits(replay, tried.answers, run) if replay and replay.targets else None
    ranking, ratings = compare(test_set, tried.answers, feedback, run), None
    scale = infer_scale(known.log.latest_ratings().events.ratings, settings.rating_scale)
    if scale and (predicted := tried.answers.get("ratings")) is not None:
        ratings = rating_errors(known, rated, predicted, scale)

    def ask(name: str, variant: Snapshot, asked: Mapping[str, Question]) -> Mapping[str, Any]:
        named = replace(run, report=lambda stage, done: run.report(f"{name.capitalize()}: {stage}", done))
        return trial(variant, ranking_only, named, settings, asked).answers

    setup = Setup(
        split=split,
        cut=float(np.nanmax(known.log.events.timestamps)) if split == "time" else None,
        k=request.k,
        training=request.training.model_dump(include={"preset", "settings", "seed"}),
        known_events=len(known.log.events),
        test_users=int(np.count_nonzero(np.diff(hidden.offsets))),
        scored_users=len(test_set.users),
        scored_pairs=len(test_set.relevant.events),
        catalogue=catalogue_size(test_set),
    )
    graph = study_graph(test_set, ask, feedback, request.sample, run.seed) if request.graph else None
    notes = tried.outcome.notes
    if split != "random" and (undated := int(np.isnan(snapshot.log.events.timestamps).sum())):
        notes.append(f"Events with no time, or a future one, count as the oldest: {undated:,} here.")
    return Evaluation(setup, next_visit, ranking, ratings, graph, notes)
