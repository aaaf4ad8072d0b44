"""From a snapshot to the parts of a bundle. It needs no database."""

from collections.abc import Mapping

import numpy as np

from kgrec.bundle.data import data_part
from kgrec.bundle.format import Part
from kgrec.bundle.parts import DATA, RATINGS, model_of
from kgrec.data.feedback import Feedback
from kgrec.data.scale import scale_of
from kgrec.data.snapshot import Snapshot
from kgrec.errors import Conflict
from kgrec.schema.event_types import EventType
from kgrec.schema.recipes.request import TrainingRequest

from .engine import distributed
from .engine.run import Diverged, Outcome, Run, Skipped
from .ranking import Earlier, train_ranking
from .ratings.fit import fit_ratings


def train(
    snapshot: Snapshot,
    request: TrainingRequest,
    run: Run,
    *,
    active: Mapping[str, Part] | None = None,
    earlier: Earlier | None = None,
    event_types: Mapping[str, EventType] | None = None,
    declared_scale: tuple[float, float] | None = None,
) -> Outcome:
    """A model that is not trained is carried over from the `active` parts."""
    if not len(snapshot.log.events):
        raise Conflict("There are no interactions to train on: run `kgrec import` first.")
    active, recipes, outcome = active or {}, request.recipes(), Outcome()
    feedback = Feedback(snapshot.type_names, event_types or {})
    counted, scale = snapshot.counted(feedback), scale_of(snapshot.log.events.ratings, declared_scale)
    if not len(counted.log.events):
        raise Conflict("There is nothing to train on: every event is an impression, or has been undone.")
    skipped = dict(active[DATA].info["skipped"]) if active and request.only == "ranking" else {}
    if request.only != "ratings":
        train_ranking(counted, recipes.ranking, feedback, scale, earlier, run, outcome)
    if distributed.rank() > 0:
        return outcome

    # The rating model reads live histories, so it stays good until the next full training.
    keeps_ratings = request.only == "ranking" or (
        request.warm_start and not request.only and RATINGS in active
    )
    if not keeps_ratings:
        try:
            with outcome.timed("ratings"):
                fitted = fit_ratings(counted, recipes.ratings, run, declared_scale)
            outcome.parts[RATINGS] = fitted.part
            outcome.metrics |= fitted.metrics
            outcome.notes += fitted.notes
        except Skipped as why:
            if request.only:
                raise Conflict(f"The rating model cannot be trained: {why}.") from None
            skipped["ratings"] = f"{why}."
            outcome.notes.append(f"The rating model was skipped: {why}.")
    for name, part in outcome.parts.items():
        if any(np.isnan(array).any() for key, array in part.arrays.items() if key.endswith("vectors")):
            raise Diverged(name)

    for group, is_kept in (("ranking", request.only == "ratings"), ("ratings", keeps_ratings)):
        if is_kept and (kept := {name: part for name, part in active.items() if model_of(name) == group}):
            outcome.parts |= kept
            outcome.notes.append(f"The model for {group} was carried over.")
    outcome.parts[DATA] = data_part(snapshot, feedback, scale, skipped)
    return outcome
