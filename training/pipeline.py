"""From a snapshot to the parts of a bundle. It needs no database."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from kgrec.bundle.data import data_part
from kgrec.bundle.format import Part
from kgrec.bundle.parts import DATA, GROUPS, RATINGS
from kgrec.errors import Conflict
from kgrec.feedback import Feedback, Meaning
from kgrec.rating.scale import Scale, infer_scale
from kgrec.recipes.request import TrainingRequest
from kgrec.snapshot import Snapshot
from kgrec.stray_dates import without_future_dates

from . import distributed
from .ranking import Earlier, train_ranking
from .ratings.fit import fit_ratings
from .run import Diverged, Outcome, Run, Skipped

STARS = Scale(1.0, 5.0)  # for ratings that start to arrive after training


def train(
    snapshot: Snapshot,
    request: TrainingRequest,
    run: Run,
    *,
    active: Mapping[str, Part] | None = None,
    earlier: Earlier | None = None,
    meanings: Mapping[str, Meaning] | None = None,
    declared_scale: tuple[float, float] | None = None,
) -> Outcome:
    """A model that is not trained is carried over from the `active` parts."""
    if not len(snapshot.log.events):
        raise Conflict("There are no interactions to train on: run `kgrec import` first.")
    active, recipes, outcome = active or {}, request.recipes(), Outcome()
    believed = replace(snapshot, log=without_future_dates(snapshot.log))
    skipped = dict(active[DATA].info["skipped"]) if active and request.only == "ranking" else {}
    if request.only != "ratings":
        feedback = Feedback(snapshot.type_names, meanings or {})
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
