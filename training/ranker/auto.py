"""Fits the default model around a trained ML-KDGATMoco: every signal, and the ranker that weighs them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pkgutil import resolve_name

import numpy as np

from kgrec.bundle.data import recent_popularity
from kgrec.bundle.format import Part
from kgrec.bundle.parts import ATTRIBUTES, CONTENT, KDGAT, RANKER, signal_part
from kgrec.bundle.texts import Texts
from kgrec.data.feedback import Feedback
from kgrec.data.history import Events
from kgrec.data.scale import Scale
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Floats, Ints
from kgrec.ranking.pipeline import columns_of
from kgrec.ranking.preferences import Preferences
from kgrec.ranking.ranker import Ranker
from kgrec.ranking.requests import Request
from kgrec.ranking.signals.registry import SIGNALS
from kgrec.training.engine.holdout import is_surely_above
from kgrec.training.engine.run import Run
from kgrec.training.kdgat.attributes import attributes_part
from kgrec.training.signals.inputs import Inputs

from .fit import Choice, choose_ranker
from .lists import Lists, shortlists
from .rounds import Case, Round, Rounds

CALIBRATION_CASES = 200
STRAY_SHARE = 0.01  # of the items, which may have fewer users than a log's own lower limit
LARGEST_CORE = 10  # a log whose rarest items have more users than this was not cut down, but is small


@dataclass(frozen=True)
class AutoFitter:
    snapshot: Snapshot
    rounds: Rounds
    repeated_kinds: list[str]
    content: Part
    feedback: Feedback
    scale: Scale | None
    run: Run

    @property
    def has_times(self) -> bool:
        return self.rounds.holdout.by_time

    def parts(self, snapshot: Snapshot, kdgat: Part, is_replayed: bool | None = None) -> dict[str, Part]:
        """Return all that the pipeline reads but its ranker, with the signals that the data supports."""
        inputs = Inputs(
            snapshot=snapshot,
            preferences=Preferences.of(snapshot.log, self.feedback, self.scale),
            feedback=self.feedback,
            kdgat=kdgat,
            content=self.content,
            has_times=self.has_times,
            is_replayed=self.rounds.is_replayed if is_replayed is None else is_replayed,
            repeated_kinds=self.repeated_kinds,
            device=self.run.device,
        )
        signals = {signal_part(name): resolve_name(entry.fit)(inputs) for name, entry in SIGNALS.items()}
        popularity = recent_popularity(self.feedback.approved(snapshot.log, self.scale), inputs.item_count)
        return {
            KDGAT: kdgat,
            CONTENT: self.content,
            ATTRIBUTES: attributes_part(snapshot, kdgat, popularity),
            **{name: part for name, part in signals.items() if part},
        }

    def plain_blend(self, parts: Mapping[str, Part], first: Round) -> Part:
        """Return the ranker that weighs each column by its prior, over its deviation among the candidates."""
        signals = [name for name in SIGNALS if signal_part(name) in parts]
        columns = columns_of(signals)
        blend = np.array([column.prior(self.has_times) or 0 for column in columns.values()], np.float32)
        info = {
            "signals": signals,
            "columns": list(columns),
            "second_stage": "plain blend",
            "has_times": self.has_times,
            "is_replayed": self.rounds.is_replayed,
            "repeated_kinds": self.repeated_kinds,
            "scale": self.scale,
        }

        def part() -> Part:
            ranker = Ranker.blend(blend - [column.is_penalty for column in columns.values()])
            return Part(ranker._asdict(), info | {"blend": dict(zip(columns, blend.tolist(), strict=True))})

        some = first._replace(cases=first.cases[:: len(first.cases) // CALIBRATION_CASES + 1])
        if (sample := self.lists({**parts, RANKER: part()}, some)).listed.any():
            blend /= np.maximum(sample.features[sample.listed].std(axis=0), 0.1)
        return part()

    def choose(self, plain: Part, lists: Lists, earlier: Part | None) -> tuple[Part, Floats]:
        """Return the best second stage for these lists, and its NDCG on each."""
        columns = columns_of(plain.info["signals"])
        rankers = [("plain blend", blend := Ranker.stored_in(plain, columns))]
        # The earlier ranker was fitted on more users than may be held out now, so it wins a tie.
        if earlier and all(earlier.info.get(key) == plain.info[key] for key in ("signals", "has_times")):
            rankers.insert(0, (earlier.info["second_stage"], Ranker.stored_in(earlier, columns)))
        given = max((Choice(name, r, lists.ndcg(r)) for name, r in rankers), key=lambda one: one.ndcg.sum())
        is_penalty = np.array([column.is_penalty for column in columns.values()])
        for name in plain.info["signals"] if len(lists) > 1 else ():
            own = np.array([column.startswith(f"{name} ") for column in columns]) & (blend.linear > 0)
            alone = Ranker.blend(blend.linear * (own | is_penalty))
            if own.any() and is_surely_above(ndcg := lists.ndcg(alone), given.ndcg):
                given = Choice(f"signal {name} alone", alone, ndcg)
        learnable = np.array([column.prior(self.has_times) is not None for column in columns.values()])
        choice = choose_ranker(
            lists, given, blend.linear.clip(min=0), learnable & ~is_penalty, is_penalty, self.run
        )
        return Part(choice.ranker._asdict(), {**plain.info, "second_stage": choice.name}), choice.ndcg

    def for_parts(self, ranker: Part, parts: Mapping[str, Part]) -> Part:
        """Return an earlier ranker for these parts. It gives no weight to a signal that is new to it."""
        signals = [name for name in SIGNALS if signal_part(name) in parts]
        return replace(ranker, info={**ranker.info, "signals": signals, "scale": self.scale})

    def judge(self, parts: Mapping[str, Part], last: Round) -> Floats:
        """Return a version's NDCG on each of a round's cases."""
        ranker = Ranker.stored_in(parts[RANKER], columns_of(parts[RANKER].info["signals"]))
        return self.lists(parts, last).ndcg(ranker)

    def lists(self, parts: Mapping[str, Part], one: Round, with_first_times: bool = False) -> Lists:
        """Shortlist each case that has an answer. The parts may have other item rows than the snapshot.

        `with_first_times` asks again with seen items hidden, if they are not already.
        """
        snapshot, item_ids = self.snapshot, Texts(parts[KDGAT].arrays, "item_ids")
        rows = {item_id: row for row, item_id in enumerate(item_ids)}
        theirs = np.array([rows.get(item_id, -1) for item_id in snapshot.item_ids], np.int32)
        visible_users = snapshot.where(one.visible).users_per_item()
        theirs[visible_users == 0] = -1  # as at serving, where they would be newer than the model
        listable = np.zeros(len(item_ids), bool)
        listable[theirs[(theirs >= 0) & (visible_users >= self._fewest_users)]] = True

        requests, answers, users, is_extra = [], [], [], []
        for extra, kinds in enumerate(
            [self.repeated_kinds, *[[]] * (with_first_times and bool(self.repeated_kinds))]
        ):
            for case in one.cases:
                request, wanted = self._question(case, theirs, kinds)
                if len(wanted):
                    requests.append(request)
                    answers.append(theirs[wanted])
                    users.append(case.user)
                    is_extra.append(bool(extra))
        items, features = shortlists(parts, requests, listable, self.feedback, self.scale, self.run.device)
        return Lists.of(items, features, answers, users, is_extra)

    def _question(self, case: Case, theirs: Ints, kinds: Sequence[str]) -> tuple[Request, Ints]:
        """Return the request in the model's rows, and its answers in the snapshot's."""
        user_id, history = self.snapshot.user_ids[case.user], case.history
        hidden = history.items if np.isnan(case.at) else self.feedback.hidden(history, case.at, kinds)
        wanted = np.setdiff1d(case.answers.items[self.feedback.weights[case.answers.types] > 0], hidden)
        events: Events = replace(history, items=theirs[history.items])
        attributes, hidden = self.snapshot.user_attributes.get(user_id, {}), theirs[hidden]
        return Request(events[events.items >= 0], attributes, user_id, hidden[hidden >= 0], case.at), wanted

    @cached_property
    def _fewest_users(self) -> int:
        """Return how many visible users an item needs for its count to be one that serving will meet too.

        An item with none has a row only because it is someone's answer. Likewise, in a log that was cut down
        to items with five users, one that shows four is someone's answer.
        """
        fewest = int(np.quantile(self.snapshot.users_per_item(), STRAY_SHARE, method="lower"))
        return fewest if 0 < fewest <= LARGEST_CORE else 1
