"""Trains everything that ranks: ML-KDGATMoco, and the default model around it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kgrec.bundle.format import Part
from kgrec.bundle.parts import AUTO, CONTENT, KDGAT
from kgrec.data.feedback import Feedback
from kgrec.data.scale import Scale
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Floats
from kgrec.schema.recipes.ranking import RankingRecipe

from .auto.content import content_part, item_facts
from .auto.fit import AutoFitter
from .engine import distributed
from .engine.holdout import hold_out, is_surely_above
from .engine.plan import Plan, make_plan
from .engine.run import Outcome, Run, Worse
from .kdgat.export import can_start_from
from .kdgat.trainer import Trainer


@dataclass(frozen=True)
class Earlier:
    """The active version, when the new one starts from it or has to match it."""

    parts: Mapping[str, Part]
    last_event: int
    start_from_it: bool
    must_match_it: bool


def train_ranking(
    snapshot: Snapshot,
    recipe: RankingRecipe,
    feedback: Feedback,
    scale: Scale | None,
    earlier: Earlier | None,
    run: Run,
    outcome: Outcome,
) -> None:
    """Adds to `outcome`. Raises `Worse`, before the refit, if the model fails to match the earlier one."""
    with outcome.timed("graph"):
        run.report("Building the graph", 0)
        plan, start = _plan(snapshot, recipe, earlier)
        if earlier and earlier.start_from_it and not start:
            outcome.notes.append("The active version has other settings, so training started afresh.")
            earlier = earlier if earlier.must_match_it else None
        holdout = hold_out(snapshot, run.seed, earlier.last_event if earlier else 0)
        trainer = Trainer(snapshot, recipe, plan, run, start)
    with outcome.timed("kdgat"):
        outcome.metrics |= {f"kdgat_{name}@10": value for name, value in trainer.fit(holdout).items()}

    shortfall = None
    if distributed.rank() == 0:
        with outcome.timed("ranker"):
            fitter = AutoFitter(holdout, item_facts(snapshot), feedback, scale, run)
            before = earlier.parts[AUTO] if earlier else None
            kept = fitter.kept_from(before) if before and start else None
            blend, choice = kept or fitter.choose(trainer.export(), before)
            ndcg = choice.ndcg
            if earlier and earlier.must_match_it and len(holdout.users) > 1:
                run.report("Comparing with the active version", 0)
                if kept:
                    auto = fitter.part(holdout.visible, kdgat := trainer.export(), blend, choice)
                    ndcg = fitter.judge({KDGAT: kdgat, AUTO: auto, CONTENT: fitter.facts})
                active = fitter.judge(earlier.parts)
                outcome.metrics["active_ndcg@10"] = float(active.mean())
                shortfall = _shortfall(ndcg, active)
            if len(ndcg):
                outcome.metrics["auto_ndcg@10"] = float(ndcg.mean())
    if shortfall := distributed.from_leader(shortfall):
        raise Worse(shortfall)

    with outcome.timed("kdgat"):
        trainer.refit()
    if distributed.rank() == 0:
        with outcome.timed("tables"):
            run.report("Relating items", 0)
            outcome.parts[KDGAT] = kdgat = trainer.export()
            users_per_item = np.bincount(trainer.graph.interactions[:, 2], minlength=len(snapshot.item_ids))
            outcome.parts[CONTENT] = content_part(fitter.facts, kdgat, users_per_item)
            outcome.parts[AUTO] = fitter.part(snapshot, kdgat, blend, choice)
        outcome.notes.append(f"The second stage is the {choice.name}.")


def _plan(snapshot: Snapshot, recipe: RankingRecipe, earlier: Earlier | None) -> tuple[Plan, Part | None]:
    """And the model to start from, if there is one that fits."""
    users = int(np.count_nonzero(np.diff(snapshot.log.offsets)))
    sizes = users, len(snapshot.item_ids), len(snapshot.log.distinct().events)
    warm = make_plan(recipe, *sizes, warm=True)
    if earlier and earlier.start_from_it and can_start_from(earlier.parts[KDGAT], recipe, warm):
        return warm, earlier.parts[KDGAT]
    return make_plan(recipe, *sizes, warm=False), None


def _shortfall(new: Floats, active: Floats) -> str | None:
    if not is_surely_above(active, new):
        return None
    return (
        f"The new model was not activated: on {len(new)} users' events that neither trained on, "
        f"its NDCG@10 is {new.mean():.4f} and the active version's is {active.mean():.4f}."
    )
