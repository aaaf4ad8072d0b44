"""Trains a version in a throwaway home, and puts questions to it. The real home is never touched."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kgrec.bundle.storage import Storage
from kgrec.data.snapshot import Snapshot
from kgrec.errors import Unavailable
from kgrec.schema.event_types import EventType
from kgrec.schema.recipes.request import TrainingRequest
from kgrec.settings import Settings
from kgrec.training.engine.run import Outcome, Run
from kgrec.training.pipeline import train

from .questions import Brief, Question, listable_ids
from .splits import as_stored


@dataclass(frozen=True)
class Trial:
    answers: dict[str, Any]  # by the questions' names
    outcome: Outcome


def trial(
    known: Snapshot, request: TrainingRequest, run: Run, settings: Settings, questions: Mapping[str, Question]
) -> Trial:
    """Of `settings`, only what events and ratings mean is read."""
    stored = as_stored(known)
    outcome = train(
        stored, request, run, event_types=settings.event_types, declared_scale=settings.rating_scale
    )
    run.report("Scoring", 0)
    with tempfile.TemporaryDirectory(prefix="kgrec-") as folder:
        throwaway = _in_folder(settings, Path(folder), known.type_names)
        event_counts = np.bincount(stored.log.events.items).tolist()
        brief = Brief(
            settings=throwaway,
            checksum=Storage(throwaway).save(outcome.parts),
            user_ids=known.user_ids,
            item_ids=listable_ids(known),
            event_counts=dict(zip(stored.item_ids, event_counts, strict=True)),
            item_attributes=known.item_attributes,
            questions=questions,
        )
        return Trial(_answers(brief, request.threads), outcome)


def _in_folder(settings: Settings, home: Path, type_names: list[str | None]) -> Settings:
    """Every kind of event hides its item for good, so that a list does not depend on today's date."""
    weights = {name.casefold(): kind.weight for name, kind in settings.event_types.items()}
    kinds = {
        name: EventType(weight=weights.get(name.casefold()), hide_days=np.inf) for name in type_names if name
    }
    return Settings.model_construct(home=home, rating_scale=settings.rating_scale, event_types=kinds)


def _answers(brief: Brief, threads: int | None) -> dict[str, Any]:
    """From a child, because FAISS must not be loaded beside torch."""
    child = subprocess.run(
        [sys.executable, "-m", "kgrec.training.evaluation.answering"],
        input=pickle.dumps(brief),
        capture_output=True,
        env=os.environ
        | (dict.fromkeys(("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"), str(threads)) if threads else {}),
    )
    if child.returncode:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Unavailable(f"The trained model could not be scored: {cause or f'status {child.returncode}'}")
    answers: dict[str, Any] = pickle.loads(child.stdout)
    return answers
