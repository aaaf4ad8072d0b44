"""From a snapshot to the parts of a bundle. It needs no database."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from kgrec.bundle.data import data_part
from kgrec.bundle.format import Part
from kgrec.bundle.parts import DATA, GROUPS, RATINGS
from kgrec.data.feedback import Feedback
from kgrec.data.history import without_future_dates
from kgrec.data.scale import Scale, infer_scale
from kgrec.data.snapshot import Snapshot
from kgrec.errors import Conflict
from kgrec.schema.event_types import EventType
from kgrec.schema.recipes.request import TrainingRequest

from .engine import distributed
from .engine.run import Diverged, Outcome, Run, Skipped
from .ranking import Earlier, train_ranking
from .ratings.fit import fit_ratings

STARS = Scale(1.0, 5.0)  # for ratings that start to arrive after training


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
    believed = replace(snapshot, log=without_future_dates(snapshot.log))
    skipped = dict(active[DATA].info["skipped"]) if active and request.only == "ranking" else {}
    if request.only != "ratings":
        feedback = Feedback(snapshot.type_names, event_types or {})
        ratings = snapshot.log.events.ratings
        scale = infer_scale(ratings, declared_scale) if np.isfinite(ratings).any() else STARS
        train_ranking(believed, recipes.ranking, feedback, scale, earlier, run, outcome)
    if distributed.rank() > 0:
        return outcome

    # The rating model reads live histories, so it stays good until the next full training.
    keeps_ratings = request.only == "ranking" or (
        request.warm_start and not request.only and RATINGS in active
    )
    if not keeps_ratings:
        try:
            with outcome.timed("ratings"):
                fitted = fit_ratings(believed, recipes.ratings, run, declared_scale)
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
        if is_kept and GROUPS[group][0] in active:
            outcome.parts |= {name: active[name] for name in GROUPS[group]}
            outcome.notes.append(f"The model for {group} was carried over.")
    outcome.parts[DATA] = data_part(snapshot, skipped)
    return outcome
