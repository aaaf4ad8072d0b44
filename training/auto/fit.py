"""Fits the default model around a trained ML-KDGATMoco."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from kgrec.bundle.format import Part
from kgrec.bundle.item_facts import trained_facts
from kgrec.bundle.parts import AUTO, CONTENT, KDGAT
from kgrec.bundle.texts import Texts
from kgrec.data.feedback import Feedback
from kgrec.data.history import Log, Profile
from kgrec.data.scale import Scale
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Array, Floats, Ints
from kgrec.ranking.auto.dense import Taste
from kgrec.ranking.auto.features import FEATURES, SIGNALS
from kgrec.ranking.auto.opinions import opinions_of
from kgrec.ranking.auto.ranker import Ranker
from kgrec.ranking.auto.signals import Signals
from kgrec.ranking.encoder import UserEncoder
from kgrec.training.engine.holdout import Holdout
from kgrec.training.engine.run import Run

from .lists import ExactIndex, Lists
from .ranker import Choice, choose_ranker, plain_blend
from .tables import serving_tables, signal_tables

# The plain blend, in each signal's deviations among the candidates. Facts only join in the second stage.
WITHOUT_TIMES = {"kdgat all": 0.55, "ease all": 0.2, "neighbours all": 0.06, "facts all": 0.09}
WITH_TIMES = {
    "kdgat all": 0.15,
    "kdgat recent": 0.2,
    "kdgat latest": 0.1,
    "ease all": 0.1,
    "ease recent": 0.15,
    "neighbours all": 0.05,
    "transitions recent": 0.1,
    "transitions latest": 0.2,
}
CALIBRATION_USERS = 200


@dataclass(frozen=True)
class AutoFitter:
    holdout: Holdout
    facts: Part
    feedback: Feedback
    scale: Scale | None
    run: Run

    def choose(self, kdgat: Part, earlier: Part | None) -> tuple[Floats, Choice]:
        """The first stage's weights and the second stage, given a model that never saw the hidden events."""
        users, by_time = self.holdout.users, self.holdout.by_time
        prior = WITH_TIMES if by_time else WITHOUT_TIMES
        blend = np.array([prior.get(name, 0) for name in FEATURES], np.float32)
        self.run.report("Fitting the ranker", 0)
        encoder = UserEncoder(kdgat)
        tables = self._tables(self.holdout.visible, encoder)

        def lists_of(users: Ints) -> Lists:
            signals = Signals(encoder, tables | {"blend": blend[:SIGNALS]}, trained_facts(self.facts))
            return self._lists(signals, self.holdout.visible.log, self.holdout.hidden, users)

        sample = lists_of(users[:: len(users) // CALIBRATION_USERS + 1])
        if (listed := np.isfinite(sample.penalties)).any():
            blend /= np.maximum(sample.features[listed].std(axis=0), 0.1)
        lists, rankers = lists_of(users), [("plain blend", plain_blend(blend))]
        # The earlier ranker was fitted on more users than may be held out now, so it wins a tie.
        if earlier and (kept := self.kept_from(earlier)):
            rankers.insert(0, kept[1][:2])
        best = max((Choice(name, r, lists.ndcg(r)) for name, r in rankers), key=lambda one: one.ndcg.sum())
        usable = np.array([by_time or not name.endswith(("recent", "latest", "timed")) for name in FEATURES])
        return blend[:SIGNALS], choose_ranker(lists, best, blend, usable, self.run)

    def kept_from(self, earlier: Part) -> tuple[Floats, Choice] | None:
        """What `choose` gave an earlier version, unless the log has gained or lost its times since."""
        if earlier.info["by_time"] != self.holdout.by_time:
            return None
        choice = Choice(earlier.info["second_stage"], Ranker.stored_in(earlier.arrays), np.empty(0))
        return earlier.arrays["blend"], choice

    def judge(self, parts: Mapping[str, Part]) -> Floats:
        """A version's NDCG for each held-out user. It may have other item rows."""
        rows = {item_id: row for row, item_id in enumerate(Texts(parts[KDGAT].arrays, "item_ids"))}
        theirs = np.array([rows.get(item_id, -1) for item_id in self.holdout.visible.item_ids], np.int32)

        def translated(log: Log) -> Log:
            items = theirs[log.events.items]
            return Log(log.offsets, replace(log.events, items=items)).where(items >= 0)

        signals = Signals(UserEncoder(parts[KDGAT]), parts[AUTO].arrays, trained_facts(parts[CONTENT]))
        lists = self._lists(
            signals, translated(self.holdout.visible.log), translated(self.holdout.hidden), self.holdout.users
        )
        return lists.ndcg(Ranker.stored_in(parts[AUTO].arrays))

    def part(self, snapshot: Snapshot, kdgat: Part, blend: Floats, choice: Choice) -> Part:
        encoder = UserEncoder(kdgat)
        arrays = self._tables(snapshot, encoder) | serving_tables(snapshot, encoder) | choice.ranker.arrays()
        info = {"scale": self.scale, "second_stage": choice.name, "by_time": self.holdout.by_time}
        return Part(arrays | {"blend": blend}, info)

    def _lists(self, signals: Signals, visible: Log, hidden: Log, users: Ints) -> Lists:
        snapshot, encoder, tastes = self.holdout.visible, signals.encoder, []
        for user in users.tolist():
            user_id = snapshot.user_ids[user]
            profile = Profile(visible.of(user), snapshot.user_attributes.get(user_id, {}), user_id)
            opinions = opinions_of(profile.events, self.feedback, self.scale)
            tastes.append(Taste(encoder.person(profile), opinions, signals.period_of(profile.events)))
        seen = [visible.of(user).items.copy() for user in users.tolist()]
        index = ExactIndex(encoder.item_vectors, self.run.device)
        # Hidden items that the model has no row for still count against it.
        relevant = np.diff(self.holdout.hidden.offsets)[users]
        return Lists.of(signals, index, tastes, seen, users, hidden, relevant)

    def _tables(self, snapshot: Snapshot, encoder: UserEncoder) -> dict[str, Array]:
        return signal_tables(
            snapshot, encoder, self.feedback, self.scale, self.holdout.by_time, self.run.device
        )
