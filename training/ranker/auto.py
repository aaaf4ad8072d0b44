"""Fits the default model around a trained ML-KDGATMoco: every signal, and the ranker that weighs them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pkgutil import resolve_name

import numpy as np

from kgrec.bundle.data import recent_popularity
from kgrec.bundle.format import Part
from kgrec.bundle.parts import ATTRIBUTES, CONTENT, KDGAT, RANKER, signal_part
from kgrec.bundle.texts import Texts
from kgrec.data.feedback import Feedback
from kgrec.data.history import Log
from kgrec.data.scale import Scale
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Floats, Ints, Mask
from kgrec.ranking.pipeline import columns_of
from kgrec.ranking.preferences import Preferences
from kgrec.ranking.ranker import Ranker
from kgrec.ranking.requests import Request
from kgrec.ranking.signals.registry import SIGNALS
from kgrec.training.engine.holdout import Holdout, hits_in
from kgrec.training.engine.run import Run
from kgrec.training.kdgat.attributes import attributes_part
from kgrec.training.signals.inputs import Inputs

from .fit import Choice, choose_ranker
from .lists import Lists, shortlists

CALIBRATION_USERS = 200
STRAY_SHARE = 0.01  # of the items, which may have fewer users than a log's own lower limit
LARGEST_CORE = 10  # a log whose rarest items have more users than this was not cut down, but is small


@dataclass(frozen=True)
class AutoFitter:
    snapshot: Snapshot
    holdout: Holdout
    content: Part
    feedback: Feedback
    scale: Scale | None
    run: Run

    def parts(self, snapshot: Snapshot, kdgat: Part) -> dict[str, Part]:
        """Return all that the pipeline reads but its ranker, with the signals that the data supports."""
        preferences = Preferences.of(snapshot.log, self.feedback, self.scale)
        inputs = Inputs(snapshot, preferences, kdgat, self.content, self.holdout.by_time, self.run.device)
        signals = {signal_part(name): resolve_name(entry.fit)(inputs) for name, entry in SIGNALS.items()}
        popularity = recent_popularity(
            self.feedback.approved(snapshot.log, self.scale), len(snapshot.item_ids)
        )
        return {
            KDGAT: kdgat,
            CONTENT: self.content,
            ATTRIBUTES: attributes_part(snapshot, kdgat, popularity),
            **{name: part for name, part in signals.items() if part},
        }

    def choose(self, parts: Mapping[str, Part], earlier: Part | None) -> tuple[Part, Floats]:
        """Return the ranker and each held-out user's NDCG, given parts that never saw the hidden events."""
        users, has_times = self.holdout.users, self.holdout.by_time
        signals = [name for name in SIGNALS if signal_part(name) in parts]
        columns = columns_of(signals)
        priors = [column.with_times if has_times else column.without_times for column in columns.values()]
        is_penalty = np.array([column.is_penalty for column in columns.values()])
        blend = np.array([prior or 0 for prior in priors], np.float32)

        def part_of(name: str, ranker: Ranker) -> Part:
            info = {
                "signals": signals,
                "columns": list(columns),
                "second_stage": name,
                "has_times": has_times,
            }
            weights = {name: weight for name, weight in zip(columns, blend.tolist(), strict=True) if weight}
            return Part(ranker._asdict(), info | {"blend": weights, "scale": self.scale})

        def lists_of(users: Ints) -> Lists:
            return self._lists({**parts, RANKER: part_of("", Ranker.blend(blend))}, users)

        sample = lists_of(users[:: len(users) // CALIBRATION_USERS + 1])
        if sample.listed.any():
            blend /= np.maximum(sample.features[sample.listed].std(axis=0), 0.1)
        lists, rankers = lists_of(users), [("plain blend", Ranker.blend(blend - is_penalty))]
        # The earlier ranker was fitted on more users than may be held out now, so it wins a tie.
        if earlier and self.can_keep(earlier, parts):
            rankers.insert(0, (earlier.info["second_stage"], Ranker.stored_in(earlier, columns)))
        given = max((Choice(name, r, lists.ndcg(r)) for name, r in rankers), key=lambda one: one.ndcg.sum())
        learnable = np.array([prior is not None for prior in priors]) & ~is_penalty
        choice = choose_ranker(lists, given, blend, learnable, is_penalty, self.run)
        return part_of(choice.name, choice.ranker), choice.ndcg

    def can_keep(self, earlier: Part, parts: Mapping[str, Part]) -> bool:
        """Return whether an earlier version's ranker reads just the signals that these parts have."""
        signals = [name for name in SIGNALS if signal_part(name) in parts]
        return (earlier.info["signals"], earlier.info["has_times"]) == (signals, self.holdout.by_time)

    def judge(self, parts: Mapping[str, Part]) -> Floats:
        """Return a version's NDCG for each held-out user."""
        ranker = Ranker.stored_in(parts[RANKER], columns_of(parts[RANKER].info["signals"]))
        return self._lists(parts, self.holdout.users).ndcg(ranker)

    def _lists(self, parts: Mapping[str, Part], users: Ints) -> Lists:
        """The parts may have other item rows than the snapshot."""
        snapshot, item_ids = self.holdout.visible, Texts(parts[KDGAT].arrays, "item_ids")
        rows = {item_id: row for row, item_id in enumerate(item_ids)}
        theirs = np.array([rows.get(item_id, -1) for item_id in snapshot.item_ids], np.int32)

        def translated(log: Log) -> Log:
            items = theirs[log.events.items]
            return Log(log.offsets, replace(log.events, items=items)).where(items >= 0)

        visible, requests = translated(snapshot.log), []
        for user in users.tolist():
            events, user_id = visible.of(user), snapshot.user_ids[user]
            requests.append(Request(events, snapshot.user_attributes.get(user_id, {}), user_id, events.items))
        listable = np.zeros(len(item_ids), bool)
        listable[theirs[(theirs >= 0) & self._is_ordinary]] = True
        items, features = shortlists(parts, requests, listable, self.feedback, self.scale, self.run.device)
        # Hidden items that cannot be listed still count against the model.
        hits = hits_in(items, users, translated(self.holdout.hidden))
        return Lists(features, items >= 0, hits, np.diff(self.holdout.hidden.offsets)[users])

    @cached_property
    def _is_ordinary(self) -> Mask:
        """Return which items the holdout left with a number of users that serving will meet too.

        An item with no visible user has a row only because it is someone's answer. Likewise, in a log that
        was cut down to items with five users, one that shows four is someone's answer.
        """
        fewest = np.quantile(self.snapshot.users_per_item(), STRAY_SHARE, method="lower")
        return self.holdout.visible.users_per_item() >= (fewest if 0 < fewest <= LARGEST_CORE else 1)
