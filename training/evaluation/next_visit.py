"""Compares kgrec with the simple methods on replayed visits."""

from collections.abc import Mapping

import numpy as np

from kgrec.data.feedback import Feedback
from kgrec.data.snapshot import Snapshot
from kgrec.data.visits import repeated_kinds
from kgrec.kernels.arrays import Floats, Ints
from kgrec.training.engine.run import Run

from .comparison import OURS
from .intervals import Estimate, means_by_user
from .metrics import RANKING
from .peers.next_visit import PEERS, Peers, PeerSettings, tuned_lists
from .questions import Question, Target
from .replay import Replay
from .results import Figures, VisitScores
from .splits import at_one_time

TUNING_VISITS = 2_500


def replay_after(
    known: Snapshot, whole: Snapshot, feedback: Feedback, k: int, most: int, seed: int
) -> Replay:
    """Return the later visits, with repeats hidden or not as a training on the known events decides."""
    kinds = repeated_kinds(known.log, feedback) if known.log.is_ordered() else []
    return Replay.after(known, whole, feedback, kinds, k, most, seed)


def visit_questions(replay: Replay) -> dict[str, Question]:
    return {
        f"{model} {target}": replay.question(model, target) for model in OURS for target in replay.targets
    }


def compare_on_visits(replay: Replay, answers: Mapping[str, Ints], run: Run) -> dict[str, VisitScores]:
    """Return the scores for each target. `answers` are to the `visit_questions`."""
    peers, found = peer_lists(replay, run), dict[str, VisitScores]()
    for target in replay.targets:
        visits = replay.asked(target)
        lists = {model: answers[f"{model} {target}"] for model in OURS}
        lists |= {name: tuned[target][0][visits] for name, tuned in peers.items()}
        metrics = {model: replay.metrics(target, listed) for model, listed in lists.items()}
        users = replay.users[visits]
        found[target] = VisitScores(
            visits=len(visits),
            users=len(np.unique(users)),
            models={model: _figures(users, values) for model, values in metrics.items()},
            differences={
                other: _figures(users, {name: metrics["auto"][name] - values[name] for name in RANKING})
                for other, values in metrics.items()
                if other != "auto"
            },
            peer_settings={name: dict(tuned[target][1]) for name, tuned in peers.items()},
        )
    return found


def peer_lists(replay: Replay, run: Run) -> dict[str, dict[Target, tuple[Ints, PeerSettings]]]:
    """Tune each simple method on the same split made again within the known events, and then refit it."""
    known, found = replay.known, {}
    earlier = at_one_time(known).visible
    tuning = Replay.after(
        earlier, known, replay.feedback, replay.repeated_kinds, replay.k, TUNING_VISITS, run.seed
    )
    inner, outer = Peers(tuning), Peers(replay)
    for done, (name, peer) in enumerate(PEERS.items()):
        run.report("Tuning the simple methods", done / len(PEERS))
        if name != "again" or "repeats" in replay.targets:  # without repeats it is recent popularity
            found[name] = tuned_lists(peer, inner, outer)
    return found


def _figures(users: Ints, per_visit: Mapping[str, Floats]) -> Figures:
    return {name: Estimate.of(means_by_user(users, values)) for name, values in per_visit.items()}
