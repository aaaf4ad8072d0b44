"""The visits after a cut in time. Each is a question: given the user's events up to it, what is in it?"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kgrec.data.feedback import Feedback
from kgrec.data.history import Events, Log
from kgrec.data.snapshot import Snapshot
from kgrec.data.visits import visit_starts
from kgrec.kernels.arrays import Floats, Ints, Mask
from kgrec.training.ranker.rounds import Case, draw_cases

from .metrics import ranking_metrics
from .questions import NextVisits, Target, listable_ids


@dataclass(frozen=True)
class Replay:
    """Every `Log` here has a row for each visit, where others have one for each user."""

    known: Snapshot
    cases: list[Case]
    feedback: Feedback
    repeated_kinds: list[str]
    k: int

    @classmethod
    def after(
        cls,
        known: Snapshot,
        whole: Snapshot,
        feedback: Feedback,
        kinds: list[str],
        k: int,
        most: int,
        seed: int,
    ) -> Self:
        """Draw at most so many of the visits in `whole` that began after the last `known` event."""
        starts, cut = visit_starts(whole.log, whole.orders), np.nanmax(known.log.events.timestamps)
        later = np.flatnonzero(whole.log.events.timestamps[starts[:-1]] > cut)
        cases = draw_cases(whole, starts, later, 0, most, np.random.default_rng(seed))
        return cls(known, cases, feedback, kinds, k)

    @cached_property
    def users(self) -> Ints:
        return np.array([case.user for case in self.cases], np.int64)

    @cached_property
    def is_listable(self) -> Mask:
        """Return which items have a record or a known event."""
        listable = np.array([item_id in self.known.item_attributes for item_id in listable_ids(self.known)])
        listable[self.known.log.events.items] = True
        return listable

    @property
    def item_count(self) -> int:
        return len(self.is_listable)

    @cached_property
    def histories(self) -> Log:
        return self._log([case.history for case in self.cases])

    @cached_property
    def visits_ago(self) -> Ints:
        """Return how many visits of its history came after each event."""
        starts = visit_starts(log := self.histories, np.zeros(len(log.events), np.int32))
        numbers = starts.searchsorted(np.arange(len(log.events)), "right")
        ago: Ints = numbers[log.offsets[log.users + 1] - 1] - numbers
        return ago

    @cached_property
    def had(self) -> Log:
        """Return each history's distinct items."""
        return self.histories.distinct()

    def sum_by_item(self, weights: Floats) -> Floats:
        """Sum the weights of the histories' events for each entry of `had`. A dislike adds nothing."""
        is_liked = self.feedback.weights[self.histories.events.types] > 0
        return np.bincount(self._entries, weights * is_liked, len(self.had.events)).astype(np.float64)

    @cached_property
    def is_hidden(self) -> Mask:
        """Return which entries of `had` a default list leaves out at the time of the visit."""
        hidden = np.zeros(len(self.had.events), bool)
        for visit, case in enumerate(self.cases):
            items = self.feedback.hidden(case.history, case.at, self.repeated_kinds)
            hidden[self.had.offsets[visit] : self.had.offsets[visit + 1]] = np.isin(
                self.had.of(visit).items, items
            )
        return hidden

    @cached_property
    def answers(self) -> dict[Target, Log]:
        """Return each visit's items, less any that the user disliked or that a default list must hide."""
        log, had = self._log([case.answers for case in self.cases]).distinct(), self.had.pairs()
        is_wanted = self.feedback.weights[log.events.types] > 0
        log = log.where(is_wanted & ~np.isin(log.pairs(), had[self.is_hidden]))
        is_repeat = np.isin(log.pairs(), had)
        return {"all": log, "repeats": log.where(is_repeat), "first_purchases": log.where(~is_repeat)}

    @property
    def targets(self) -> list[Target]:
        """Return the targets that have an answer. Without repeats, all answers are first purchases."""
        found = [target for target, log in self.answers.items() if len(log.events)]
        return found if "repeats" in found else found[:1]

    def asked(self, target: Target) -> Ints:
        """Return the visits that have an answer to this target."""
        return np.flatnonzero(np.diff(self.answers[target].offsets))

    def question(self, model: str, target: Target) -> NextVisits:
        visits = self.asked(target)
        times = np.array([case.at for case in self.cases])
        return NextVisits(model, target, self.users[visits], self.histories, visits, times[visits], self.k)

    def metrics(self, target: Target, lists: Ints) -> dict[str, Floats]:
        """Return each metric for each of the visits that are `asked`, which have one list each."""
        return ranking_metrics(lists, self.asked(target), self.answers[target])

    @cached_property
    def _entries(self) -> Ints:
        """Return the entry of `had` that each event of the histories belongs to."""
        order = np.argsort(pairs := self.had.pairs())
        entries: Ints = order[pairs.searchsorted(self.histories.pairs(), sorter=order)]
        return entries

    def _log(self, events: list[Events]) -> Log:
        return Log.of_histories(events) if events else Log(np.zeros(1, np.int64), self.known.log.events[:0])
