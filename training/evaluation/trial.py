"""Trains a version in a throwaway folder, and puts questions to it. No home is touched."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kgrec import processes
from kgrec.bundle import format
from kgrec.bundle.catalogue import catalogue_part
from kgrec.bundle.parts import CATALOGUE
from kgrec.data.catalogue import ItemState
from kgrec.data.feedback import Feedback
from kgrec.data.snapshot import Snapshot
from kgrec.schema.event_types import EventType
from kgrec.schema.recipes.request import TrainingRequest
from kgrec.settings import Settings
from kgrec.training.engine.run import Outcome, Run
from kgrec.training.pipeline import train

from .questions import Question, listable_ids


@dataclass(frozen=True)
class Trial:
    answers: dict[str, Any]  # by the questions' names
    outcome: Outcome


def trial(
    known: Snapshot, request: TrainingRequest, run: Run, settings: Settings, questions: Mapping[str, Question]
) -> Trial:
    """Of `settings`, only what events and ratings mean is read."""
    stored = known.compacted()
    outcome = train(
        stored, request, run, event_types=settings.event_types, declared_scale=settings.rating_scale
    )
    run.report("Scoring", 0)
    catalogue = catalogue_part(_items_of(stored), settings, {})
    unseen_only = catalogue_part([], _hiding_for_good(settings, known.type_names), {}).info
    with tempfile.TemporaryDirectory(prefix="kgrec-") as folder:
        format.write(Path(folder), outcome.parts | {CATALOGUE: catalogue})
        arguments = Path(folder), unseen_only, known.user_ids, listable_ids(known), questions
        answers = processes.call(
            "kgrec.training.evaluation.answering:answer_all", *arguments, threads=request.threads
        )
    return Trial(answers, outcome)


def _items_of(snapshot: Snapshot) -> Iterator[ItemState]:
    events = dict(zip(snapshot.item_ids, np.bincount(snapshot.log.events.items).tolist(), strict=True))
    for item_id in listable_ids(snapshot):
        attributes = json.dumps(snapshot.item_attributes.get(item_id, {}))
        yield ItemState(
            item_id,
            events.get(item_id, 0),
            snapshot.item_titles.get(item_id),
            attributes,
            "{}",
            True,
            None,
            False,
        )


def _hiding_for_good(settings: Settings, type_names: list[str | None]) -> Settings:
    """Every kind of event hides its item for good, so that a list can hold only unseen items."""
    weights = Feedback(type_names, settings.event_types).weights.tolist()
    kinds = {
        name: EventType(weight=weight, hide_days=np.inf)
        for name, weight in zip(type_names, weights, strict=False)
        if name
    }
    return settings.model_copy(update={"event_types": kinds})
