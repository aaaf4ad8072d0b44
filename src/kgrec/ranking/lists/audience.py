"""An item's likeliest takers.

score = Σ over a user's events of ½^(age / a year) × the evidence that the event's item gives

The item itself gives 1. Any other gives its cosine with the item over users, to the fourth power, scaled so
that all of them together weigh as much as the item's own events. Nothing is divided by a user's totals, so
scores compare between users, and one who buys a lot is likelier to buy this too.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from kgrec.data.feedback import Feedback
from kgrec.data.history import Events, Log
from kgrec.data.scale import Scale
from kgrec.kernels.arrays import Floats, Ints
from kgrec.schema.event_types import DAY
from kgrec.schema.options import AudienceOptions
from kgrec.schema.records import GUEST
from kgrec.schema.replies import ScoredUser

HALF_LIFE = 365 * DAY
SHARPNESS, SHRINK = 4, 100
FEWEST_TAKERS, STAND_INS = 5, 5  # an item with fewer takers borrows those of the items most like it
ANY_ITEM = 1e-4  # so that the most active users fill the list


class Population(NamedTuple):
    """Holds every user's history, in the catalogue's rows."""

    user_ids: Sequence[str]
    log: Log


class Target(NamedTuple):
    row: int
    stand_ins: Ints


class Audiences:
    """It reads neither the catalogue nor a model, so any thread may ask."""

    def __init__(
        self,
        population: Population,
        feedback: Feedback,
        scale: Scale | None,
        hidden: Callable[[Events, bool | None], Ints],
    ) -> None:
        self._population, self._hidden = population, hidden
        self._log = log = feedback.approved(population.log, scale)
        self._distinct, times = log.distinct(), log.events.timestamps
        fades = 0.5 ** ((np.nanmax(times, initial=0) - times) / HALF_LIFE)
        # An undated event counts as the oldest one does.
        self._weights = np.nan_to_num(fades, nan=np.nanmin(fades, initial=1))
        self._weights *= np.where(np.isnan(log.events.ratings), feedback.weights.take(log.events.types), 1)

    def of(self, target: Target, options: AudienceOptions) -> list[ScoredUser]:
        found = self._takers(target, options.include_seen)
        return list(islice(found, options.offset, options.offset + options.k))

    def _takers(self, target: Target, include_seen: bool | None) -> Iterator[ScoredUser]:
        (user_ids, everything), log = self._population, self._log
        scores = np.bincount(
            log.users, self._weights * self._evidence(target)[log.events.items], len(user_ids)
        )
        have_met = set(everything.users[everything.events.items == target.row].tolist())
        for user in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)].tolist():
            is_hidden = user in have_met and target.row in self._hidden(everything.of(user), include_seen)
            if not is_hidden and not user_ids[user].startswith(GUEST):
                yield ScoredUser(user_id=user_ids[user], score=round(scores.item(user), 6))

    def _evidence(self, target: Target) -> Floats:
        users, items = self._distinct.users, self._distinct.events.items
        count = int(items.max(initial=target.stand_ins.max(initial=target.row))) + 1
        takers = np.bincount(items, minlength=count)
        own = [target.row, *(target.stand_ins if takers[target.row] < FEWEST_TAKERS else ())]
        is_taker = np.zeros(self._log.user_count, bool)
        is_taker[users[np.isin(items, own)]] = True
        both = np.bincount(items[is_taker[users]], minlength=count)
        evidence: Floats = (both / np.sqrt(takers * is_taker.sum() + SHRINK)) ** SHARPNESS
        evidence[own], totals = 0, np.bincount(self._log.events.items, self._weights, count)
        evidence *= totals[own].sum() / max(float(totals @ evidence), 1e-30)
        evidence[own] = 1
        return evidence + ANY_ITEM
