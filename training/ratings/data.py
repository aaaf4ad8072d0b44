"""The ratings that train the model, and the share of them held out to fit its last weights."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kgrec.data.history import Log
from kgrec.data.scale import infer_scale
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Floats, Mask, offsets_of
from kgrec.rating.raters import Units
from kgrec.training.engine.run import Skipped

FEWEST_RATINGS = 50
MOST_UNRATED = 20_000  # items placed by their facts alone; with more, the model keeps to the rated ones
HELD_OUT_SHARE, LARGEST_SHARE = 0.08, 0.2
ENOUGH_HELD_OUT = 500
CUT_SHORT_SHARE = 0.04
MOST_HELD_OUT = 80_000
MOST_VALIDATED_USERS = 8_000


@dataclass(frozen=True)
class RatingData:
    user_ids: list[str]  # sorted; everyone with a rating
    item_ids: list[str]  # sorted; the rated items, and the others unless they are too many
    log: Log  # each user's last rating of each item
    units: Units
    user_attributes: list[dict[str, Any]]
    item_attributes: list[dict[str, Any]]

    def standard(self, log: Log) -> Floats:
        return self.units.standard(log.events.ratings)


def rating_data(snapshot: Snapshot, declared: tuple[float, float] | None) -> RatingData:
    log = snapshot.log.latest_ratings()
    ratings = log.events.ratings
    if not len(ratings):
        raise Skipped("no interaction has a rating")
    if ratings.min() == ratings.max():
        raise Skipped(f"every rating is {ratings[0]:g}")
    if (scale := infer_scale(ratings, declared)) is None:
        raise Skipped(
            f"the ratings, from {ratings.min():,.10g} to {ratings.max():,.10g}, look like counts "
            "(if they are on a scale, declare it with KGREC_RATING_SCALE)"
        )
    if len(ratings) < FEWEST_RATINGS:
        raise Skipped(f"it needs at least {FEWEST_RATINGS} ratings, and there are {len(ratings)}")
    ratings = ratings.clip(*scale)
    if ratings.min() == ratings.max():
        raise Skipped(f"the ratings lie outside the declared scale of {scale.low:g} to {scale.high:g}")
    item_ids = [snapshot.item_ids[row] for row in np.flatnonzero(np.bincount(log.events.items))]
    if len(every_item := {*snapshot.item_ids, *snapshot.item_attributes}) <= len(item_ids) + MOST_UNRATED:
        item_ids = sorted(every_item)
    row_of = {item_id: row for row, item_id in enumerate(item_ids)}
    item_rows = np.array([row_of.get(item_id, -1) for item_id in snapshot.item_ids], np.int32)
    events = replace(log.events, items=item_rows[log.events.items], ratings=ratings)
    sizes = np.diff(log.offsets)
    user_ids = [snapshot.user_ids[row] for row in np.flatnonzero(sizes)]
    return RatingData(
        user_ids=user_ids,
        item_ids=item_ids,
        log=Log(offsets_of(sizes[sizes > 0]), events),
        units=Units(scale, float(ratings.mean(dtype=np.float64)), float(ratings.std(dtype=np.float64))),
        user_attributes=[snapshot.user_attributes.get(user_id, {}) for user_id in user_ids],
        item_attributes=[snapshot.item_attributes.get(item_id, {}) for item_id in item_ids],
    )


def held_out(log: Log, random: np.random.Generator) -> Mask:
    """Choose ratings at random, and for a few users all after some point, as if they had just arrived.

    Everyone keeps at least one rating.
    """
    sizes = np.diff(log.offsets)
    share = np.clip(ENOUGH_HELD_OUT / len(log.events), HELD_OUT_SHARE, LARGEST_SHARE)
    most = min(MOST_HELD_OUT / (share * len(log.events)), MOST_VALIDATED_USERS / len(sizes))
    validated = random.random(len(sizes)) < most
    cut_short = random.random(len(sizes)) < CUT_SHORT_SHARE
    keeps = np.where(cut_short, np.ceil(sizes * random.uniform(0.1, 0.9, len(sizes))), sizes)
    place = np.arange(len(log.events)) - log.offsets[log.users]
    hidden: Mask = (random.random(len(place)) < share) | (place >= keeps[log.users])
    hidden &= validated[log.users]
    hidden[log.offsets[:-1][np.bincount(log.users, hidden) == sizes]] = False
    return hidden
