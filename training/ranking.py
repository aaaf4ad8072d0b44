"""Trains everything that ranks: ML-KDGATMoco, and the default model around it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from kgrec.bundle.format import Part
from kgrec.bundle.parts import CONTENT, KDGAT, RANKER, TOGETHER, signal_part
from kgrec.data.feedback import Feedback
from kgrec.data.scale import Scale
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Floats
from kgrec.ranking.signals.registry import SIGNALS
from kgrec.schema.recipes.ranking import RankingRecipe

from .engine import distributed
from .engine.holdout import hold_out, is_surely_above
from .engine.plan import Plan, make_plan
from .engine.run import Outcome, Run, Worse
from .kdgat.export import can_start_from
from .kdgat.new_items import content_part, item_facts
from .kdgat.trainer import Trainer
from .ranker.auto import AutoFitter
from .signals.cooccurrence import matrix_part, ordered_together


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
            fitter = AutoFitter(snapshot, holdout, item_facts(snapshot), feedback, scale, run)
            ranker, shortfall = _second_stage(fitter, trainer, earlier, bool(start), outcome)
    if shortfall := distributed.from_leader(shortfall):
        raise Worse(shortfall)

    with outcome.timed("kdgat"):
        trainer.refit()
    if distributed.rank() == 0:
        with outcome.timed("tables"):
            run.report("Relating items", 0)
            kdgat, items = trainer.export(), snapshot.log.events.items
            outcome.parts |= fitter.parts(snapshot, kdgat) | {
                CONTENT: content_part(fitter.content, kdgat, snapshot.users_per_item()),
                TOGETHER: matrix_part(ordered_together(snapshot.orders, items, len(snapshot.item_ids))),
            }
            # A kept ranker gives no weight to a signal that the data has only now come to support.
            signals = [name for name in SIGNALS if signal_part(name) in outcome.parts]
            outcome.parts[RANKER] = replace(ranker, info={**ranker.info, "signals": signals, "scale": scale})
        outcome.notes.append(f"The second stage is the {ranker.info['second_stage']}.")


def _second_stage(
    fitter: AutoFitter, trainer: Trainer, earlier: Earlier | None, is_warm: bool, outcome: Outcome
) -> tuple[Part, str | None]:
    """Return the ranker, and why the model falls short of the earlier one if it does."""
    holdout, before = fitter.holdout, earlier.parts[RANKER] if earlier else None
    must_match = earlier and earlier.must_match_it and len(holdout.users) > 1
    kept = before if before and is_warm and before.info["has_times"] == holdout.by_time else None
    if kept and not must_match:
        return kept, None
    fitter.run.report("Fitting the ranker", 0)
    parts = fitter.parts(holdout.visible, trainer.export())
    if kept and fitter.can_keep(kept, parts):
        ranker, ndcg = kept, fitter.judge(parts | {RANKER: kept})
    else:
        ranker, ndcg = fitter.choose(parts, before)
    if len(ndcg):
        outcome.metrics["auto_ndcg@10"] = float(ndcg.mean())
    if not (earlier and must_match):
        return ranker, None
    fitter.run.report("Comparing with the active version", 0)
    active = fitter.judge(earlier.parts)
    outcome.metrics["active_ndcg@10"] = float(active.mean())
    return ranker, _shortfall(ndcg, active)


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
