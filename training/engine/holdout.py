"""Sets some interactions aside, to steer training and to judge its result."""

from dataclasses import dataclass

import numpy as np

from kgrec.data.history import Log
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Floats, Ints, Mask, offsets_of

SHARE = 0.1
MOST_USERS = 10_000
CUT = 10
CHANCE = 1.645  # standard errors: a one-sided test at 5%


@dataclass(frozen=True)
class Holdout:
    visible: Snapshot
    hidden: Log  # one event for each (user, item); no such pair is in `visible`
    by_time: bool

    @property
    def users(self) -> Ints:
        """Those with something hidden."""
        return np.flatnonzero(np.diff(self.hidden.offsets))


def hold_out(snapshot: Snapshot, seed: int, after_event: int = 0) -> Holdout:
    """A tenth of each user's items: their latest if the log has times, and otherwise random ones.

    With `after_event`, only items first touched after that event qualify, and half of them are
    taken: a model that trained on the earlier events would otherwise know the answers.
    """
    log, random = snapshot.log, np.random.default_rng(seed)
    by_time = log.is_ordered()
    _, first, pair_of = np.unique(log.pairs(), return_index=True, return_inverse=True)
    users = log.users[first]
    qualifies = np.ones(len(first), bool)
    qualifies[pair_of[snapshot.serials <= after_event]] = False

    lengths = np.bincount(users, minlength=log.user_count)
    offered = np.bincount(users[qualifies], minlength=log.user_count)
    # Rounding at random lets users with short histories take part in proportion.
    wanted = np.floor(offered * (0.5 if after_event else SHARE) + random.random(log.user_count))
    wanted = np.minimum(wanted, lengths - 1)
    wanted[random.permutation(np.flatnonzero(wanted > 0))[MOST_USERS:]] = 0

    ages = -np.nan_to_num(log.events.timestamps[first], nan=-np.inf) if by_time else np.zeros(len(first))
    order = np.lexsort((random.random(len(first)), ages, ~qualifies, users))  # equal times fall at random
    chosen = np.zeros(len(first), bool)
    chosen[order] = np.arange(len(first)) - offsets_of(lengths)[users[order]] < wanted[users[order]]
    hide = chosen[pair_of]
    return Holdout(snapshot.where(~hide), log.where(hide).distinct(), by_time)


def is_surely_above(scores: Floats, others: Floats) -> bool:
    """For two models' scores of the same users: whether the first leads by more than chance."""
    gains = scores - others
    return bool(gains.mean() > CHANCE * gains.std(ddof=1) / len(gains) ** 0.5)


def hits_in(lists: Ints, users: Ints, hidden: Log) -> Mask:
    """Which entries of the users' lists [U, K] are hidden items of theirs."""
    return np.isin(users[:, None].astype(np.int64) << 32 | lists.clip(min=0), hidden.pairs()) & (lists >= 0)


def ndcg(hits: Mask, relevant: Ints) -> Floats:
    """Of each user, who has `relevant` hidden items, at the length of the lists."""
    discounts = 1 / np.log2(np.arange(hits.shape[1]) + 2)
    return hits @ discounts / discounts.cumsum()[np.minimum(relevant, len(discounts)) - 1]
