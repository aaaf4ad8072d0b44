"""Ways to hide part of a log. Rows stay the snapshot's, so a split can be split again for validation."""

from dataclasses import replace

import numpy as np

from kgrec.data.history import Log
from kgrec.data.snapshot import Snapshot
from kgrec.errors import Conflict
from kgrec.kernels.arrays import Ints, Mask, offsets_of
from kgrec.schema.recipes.evaluation import Split
from kgrec.training.engine.holdout import Holdout

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.1  # of what the test leaves


def default_split(snapshot: Snapshot) -> Split:
    """Split at one time if most events have times and some come later than the rest."""
    is_dated = np.isfinite(snapshot.log.events.timestamps).mean() > 0.5
    return "time" if is_dated and len(at_one_time(snapshot).users) else "random"


def split_by(split: Split, snapshot: Snapshot, seed: int) -> tuple[Snapshot, Log]:
    """Return what is known, and what is hidden."""
    if split == "random":
        holdout = at_random(snapshot, seed)
    elif np.isnan(snapshot.log.events.timestamps).all():
        raise Conflict(f"The split {split} needs times, and no interaction has one: use --split random.")
    else:
        holdout = at_one_time(snapshot) if split == "time" else by_time(snapshot, seed)
    return holdout.visible, holdout.hidden


def at_random(snapshot: Snapshot, seed: int, share: float = TEST_SHARE) -> Holdout:
    """Hide a share of each user's items. Times and order go too, as their gaps would point at the answers."""
    shuffled = without_times(snapshot, seed)
    return _hiding(shuffled, _last_items(shuffled.log, share, np.arange(len(shuffled.serials))), False)


def by_time(snapshot: Snapshot, seed: int, share: float = TEST_SHARE) -> Holdout:
    """Hide the share of each user's items that they came to last. Ties fall at random."""
    log = snapshot.log
    times = np.nan_to_num(snapshot.log.events.timestamps, nan=-np.inf)
    places = np.argsort(np.lexsort((np.random.default_rng(seed).random(len(times)), times, log.users)))
    hide = _last_items(log, share, places)
    # A return to an earlier item, after the first hidden event, is in the user's future too.
    starts = np.full(log.user_count, np.inf)
    np.minimum.at(starts, log.users[hide], times[hide])
    return _hiding(snapshot, hide | (times > starts[log.users]), True)


def at_one_time(snapshot: Snapshot, share: float = TEST_SHARE) -> Holdout:
    """Hide all after one moment, which is at most this share of the dated events. Undated ones stay."""
    times = snapshot.log.events.timestamps
    return _hiding(snapshot, times > np.nanquantile(times, 1 - share, method="higher"), True)


def of_items(snapshot: Snapshot, seed: int, share: float) -> Holdout:
    """Hide every event of a random share of the items, which makes them new."""
    items = snapshot.log.events.items
    touched = np.random.default_rng(seed).permutation(np.unique(items))
    return _hiding(snapshot, np.isin(items, touched[: round(len(touched) * share)]), False)


def without_times(snapshot: Snapshot, seed: int) -> Snapshot:
    """Put each user's items in a random order. Events on one item keep theirs: the last rating counts."""
    log = snapshot.log
    pairs, pair_of = np.unique(log.pairs(), return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(pairs))[pair_of], log.users))
    events = replace(log.events[order], timestamps=np.full(len(order), np.nan))
    serials = np.arange(1, len(order) + 1)
    return replace(snapshot, log=Log(log.offsets, events), serials=serials, orders=snapshot.orders[order])


def _last_items(log: Log, share: float, places: Ints) -> Mask:
    """Mark the events on each user's last items. An item stands where its first event does, by `places`."""
    order = np.argsort(places)
    _, first, pair_of = np.unique(log.pairs()[order], return_index=True, return_inverse=True)
    users = log.users[order][first]
    lengths = np.bincount(users, minlength=log.user_count)
    from_end = offsets_of(lengths)[users + 1] - np.argsort(np.argsort(first))
    chosen: Mask = from_end <= np.round(lengths * share)[users]
    return chosen[pair_of][places]


def _hiding(snapshot: Snapshot, hide: Mask, is_by_time: bool) -> Holdout:
    """Coming back to a known item is neither seen nor asked for, since a list leaves such items out."""
    pairs = snapshot.log.pairs()
    asked = hide & ~np.isin(pairs, pairs[~hide])
    return Holdout(snapshot.where(~hide), snapshot.log.where(asked).distinct(), is_by_time)
