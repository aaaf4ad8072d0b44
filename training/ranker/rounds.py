"""The questions that the ranker learns from, in rounds: signals know a round's visible events and no others.

With times and enough users, each round cuts the log at one moment and replays the visits that followed,
which is the question that a service is asked. Otherwise one round holds out some events of each user.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgrec.data.history import Events
from kgrec.data.snapshot import Snapshot
from kgrec.data.visits import visit_starts
from kgrec.kernels.arrays import Ints, Mask, offsets_of
from kgrec.training.engine.holdout import MOST_USERS, Holdout, hold_out

WINDOW, MOST_CUTS = 0.08, 4  # the share of the events between two cuts
ENOUGH_CASES, MOST_PER_USER = 12_000, 5
FEWEST_USERS = 500  # one user's visits are alike, so fewer users teach less than a holdout from everyone
FEWEST_NEW_CASES = 30


class Case(NamedTuple):
    user: int
    history: Events
    at: float  # NaN if unknown
    answers: Events
    is_new: bool = True  # the active version trained on none of its answers


class Round(NamedTuple):
    visible: Mask  # of the snapshot's events
    cases: list[Case]


@dataclass(frozen=True)
class Rounds:
    each: list[Round]  # oldest first
    holdout: Holdout  # the first round's, which steers ML-KDGATMoco
    is_replayed: bool


def plan_rounds(snapshot: Snapshot, has_repeats: bool, seed: int, after_event: int, is_warm: bool) -> Rounds:
    """`after_event` is the last that the active version trained on, if the new one has to match it."""
    random, log = np.random.default_rng(seed), snapshot.log
    if log.is_ordered():
        starts = visit_starts(log, snapshot.orders)
        rounds = _replayed(snapshot, starts, after_event, 1 if is_warm else MOST_CUTS, random)
        users = {case.user for one in rounds for case in one.cases}
        new = sum(case.is_new for case in rounds[-1].cases)
        if (is_warm or len(users) >= FEWEST_USERS) and new >= FEWEST_NEW_CASES:
            return Rounds(
                rounds, _holdout(snapshot, rounds[0], rounds[1].visible if rounds[1:] else None), True
            )
        if has_repeats:  # a holdout of whole items would have none
            last = _last_visits(snapshot, starts, after_event, random)
            return Rounds([last], _holdout(snapshot, last, None), False)
    holdout = hold_out(snapshot, seed, after_event)
    cases = [
        Case(user, holdout.visible.log.of(user), np.nan, holdout.hidden.of(user))
        for user in holdout.users.tolist()
    ]
    return Rounds([Round(np.isin(snapshot.serials, holdout.visible.serials), cases)], holdout, False)


def _replayed(
    snapshot: Snapshot, starts: Ints, after_event: int, most_cuts: int, random: np.random.Generator
) -> list[Round]:
    times = snapshot.log.events.timestamps
    dated, new = (
        np.sort(times[np.isfinite(times)]),
        times[np.isfinite(times) & (snapshot.serials > after_event)],
    )
    # Half of the newest events stay visible, so that a warm start has something to learn from.
    position = max(int(len(dated) * (1 - WINDOW)), dated.searchsorted(np.median(new)) if len(new) else 0)
    rounds: list[Round] = []
    end = np.inf
    while (
        len(rounds) < most_cuts
        and (room := ENOUGH_CASES - sum(len(one.cases) for one in rounds)) > ENOUGH_CASES // 4
    ):
        cut = dated[position]
        chosen = np.flatnonzero((times[starts[:-1]] >= cut) & (times[starts[:-1]] < end))
        rounds.insert(
            0, Round(~(times >= cut), draw_cases(snapshot, starts, chosen, after_event, room, random))
        )
        position, end = position - int(len(dated) * WINDOW), cut
    return rounds


def _last_visits(snapshot: Snapshot, starts: Ints, after_event: int, random: np.random.Generator) -> Round:
    log = snapshot.log
    is_last = np.isin(starts[1:], log.offsets) & (
        np.minimum.reduceat(snapshot.serials, starts[:-1]) > after_event
    )
    cases = draw_cases(snapshot, starts, np.flatnonzero(is_last), after_event, MOST_USERS, random)
    visible = np.ones(len(log.events), bool)
    for case in cases:
        visible[log.offsets[case.user] + len(case.history) : log.offsets[case.user + 1]] = False
    return Round(visible, cases)


def draw_cases(
    snapshot: Snapshot, starts: Ints, visits: Ints, after_event: int, most: int, random: np.random.Generator
) -> list[Case]:
    """Draw a few of these visits for each user. A first visit has no history to go by, and is left out."""
    log = snapshot.log
    visits = random.permutation(visits[starts[visits] > log.offsets[log.users[starts[visits]]]])
    users = log.users[starts[visits]]
    by_user, turns = np.argsort(users, kind="stable"), np.empty(len(users), np.int64)
    turns[by_user] = np.arange(len(users)) - offsets_of(np.bincount(users))[users[by_user]]
    cases = []
    for visit in visits[turns < MOST_PER_USER][:most].tolist():
        start, stop = starts[visit : visit + 2].tolist()
        user, is_new = log.users.item(start), snapshot.serials[start:stop].min().item() > after_event
        history = log.events[log.offsets.item(user) : start]
        cases.append(Case(user, history, log.events.timestamps.item(start), log.events[start:stop], is_new))
    return cases


def _holdout(snapshot: Snapshot, first: Round, until: Mask | None) -> Holdout:
    """Ask for the items that known users first met after the round's visible events."""
    log, visible = snapshot.log, snapshot.where(first.visible)
    pairs, is_known = log.pairs(), np.diff(visible.log.offsets) > 0
    asked = ~first.visible & is_known[log.users] & ~np.isin(pairs, pairs[first.visible])
    return Holdout(visible, log.where(asked if until is None else asked & until).distinct(), True)
