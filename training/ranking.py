"""Trains everything that ranks: ML-KDGATMoco, and the default model around it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kgrec.bundle.format import Part
from kgrec.bundle.parts import CONTENT, KDGAT, RANKER, TOGETHER
from kgrec.data.feedback import Feedback
from kgrec.data.scale import Scale
from kgrec.data.snapshot import Snapshot
from kgrec.data.visits import repeated_kinds
from kgrec.kernels.arrays import Floats
from kgrec.schema.recipes.ranking import RankingRecipe

from .engine import distributed
from .engine.holdout import is_surely_above
from .engine.plan import Plan, make_plan
from .engine.run import Outcome, Run, Worse
from .kdgat.export import can_start_from
from .kdgat.mix import with_mix
from .kdgat.new_items import content_part, item_facts
from .kdgat.trainer import Trainer
from .ranker.auto import AutoFitter
from .ranker.lists import Lists
from .ranker.rounds import plan_rounds
from .signals.cooccurrence import matrix_part
from .signals.together import ordered_together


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
        kinds = repeated_kinds(snapshot.log, feedback) if snapshot.log.is_ordered() else []
        rounds = plan_rounds(
            snapshot, bool(kinds), run.seed, earlier.last_event if earlier else 0, bool(start)
        )
        trainer = Trainer(snapshot, recipe, plan, run, start)
    with outcome.timed("kdgat"):
        outcome.metrics |= {f"kdgat_{name}@10": value for name, value in trainer.fit(rounds.holdout).items()}

    with outcome.timed("ranker"):
        fitter = AutoFitter(snapshot, rounds, kinds, item_facts(snapshot), feedback, scale, run)
        ranker, shortfall = _second_stage(fitter, trainer, earlier, bool(start), outcome)
    if shortfall := distributed.from_leader(shortfall):
        raise Worse(shortfall)

    with outcome.timed("kdgat"):
        trainer.refit()
    if ranker:
        with outcome.timed("tables"):
            run.report("Relating items", 0)
            kdgat, items = trainer.export(), snapshot.log.events.items
            content = content_part(fitter.content, kdgat, snapshot.users_per_item())
            outcome.parts |= fitter.parts(snapshot, kdgat, ranker.info["is_replayed"]) | {
                CONTENT: with_mix(content, fitter.content, kdgat, snapshot, run.seed),
                TOGETHER: matrix_part(ordered_together(snapshot.orders, items, len(snapshot.item_ids))),
            }
            outcome.parts[RANKER] = fitter.for_parts(ranker, outcome.parts)
        outcome.notes.append(f"The second stage is the {ranker.info['second_stage']}.")
        outcome.notes.append(_on_repeats(kinds, fitter.has_times))


def _second_stage(
    fitter: AutoFitter, trainer: Trainer, earlier: Earlier | None, is_warm: bool, outcome: Outcome
) -> tuple[Part | None, str | None]:
    """Return the ranker, and why the model falls short of the earlier one if it does.

    Every process takes the network's steps between rounds, but only the first one fits the rest.
    """
    snapshot, before = fitter.snapshot, earlier.parts[RANKER] if earlier else None
    kept = before if before and is_warm and _still_fits(before, fitter) else None
    plain, lists, parts = kept, [], {}
    for number, one in enumerate(fitter.rounds.each):
        if number:
            trainer.catch_up(snapshot.where(one.visible))
        if distributed.rank() > 0 or (kept and earlier and not earlier.must_match_it):
            continue
        fitter.run.report("Fitting the ranker", 0)
        parts = fitter.parts(
            snapshot.where(one.visible), trainer.export(), kept.info["is_replayed"] if kept else None
        )
        plain = plain or fitter.plain_blend(parts, one)
        if not kept:
            lists.append(fitter.lists(parts | {RANKER: plain}, one, with_first_times=True))
    if distributed.rank() > 0:
        return None, None
    ranker, last = kept, fitter.rounds.each[-1]
    if plain and lists:
        ranker, ndcg = fitter.choose(plain, joined := Lists.joined(lists), before)
        if len(ndcg := ndcg[~joined.is_extra]):
            outcome.metrics["auto_ndcg@10"] = float(ndcg.mean())
    assert ranker
    new = last._replace(cases=[case for case in last.cases if case.is_new])
    if not (earlier and earlier.must_match_it and len(new.cases) > 1):
        return ranker, None
    fitter.run.report("Comparing with the active version", 0)
    ndcg, active = (
        fitter.judge(parts | {RANKER: fitter.for_parts(ranker, parts)}, new),
        fitter.judge(earlier.parts, new),
    )
    if len(ndcg) < 2:
        return ranker, None
    outcome.metrics |= {"auto_ndcg@10": float(ndcg.mean()), "active_ndcg@10": float(active.mean())}
    return ranker, _shortfall(ndcg, active)


def _still_fits(ranker: Part, fitter: AutoFitter) -> bool:
    """Return whether the log still has the times and the repeats that a ranker was fitted on."""
    return (ranker.info["has_times"], ranker.info["repeated_kinds"]) == (
        fitter.has_times,
        fitter.repeated_kinds,
    )


def _on_repeats(kinds: list[str], has_times: bool) -> str:
    if not has_times:
        return "Too few users have several dated visits to learn repeats, so lists hide what a user has had."
    if not kinds:
        return "People seldom come back to an item here, so lists leave out what a user has had."
    return (
        f"People come back to the same items here ({', '.join(kinds)}), so lists include what a user has had."
    )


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
        f"The new model was not activated: on {len(new)} cases that neither trained on, "
        f"its NDCG@10 is {new.mean():.4f} and the active version's is {active.mean():.4f}."
    )
