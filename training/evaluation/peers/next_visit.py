"""The simple methods for the next visit: EASE with recency, session kNN, "again" and recent popularity.

Each one scores an item as votes + popularity + own, where `own` favours what the user has had lately.
Votes are sparse and come a block of visits at a time, so no array holds every visit by every item.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from kgrec.kernels.arrays import Floats, Ints
from kgrec.kernels.compiling import kernel
from kgrec.schema.event_types import DAY
from kgrec.training.evaluation.questions import Target
from kgrec.training.evaluation.replay import Replay

from .item_weights import EXACT_ITEMS, TIE_BREAK, ease_weights

NEIGHBOURS, MOST_SESSIONS = 300, 50_000
VISITS_AT_ONCE = 128
FADED = 1e-6  # the least that age leaves of a weight

PeerSettings = Mapping[str, float | None]
Own = float | None  # the weight of what the user has had lately; None lists none of it


class TopK(NamedTuple):
    """Each visit's best items so far, best first and padded with -1."""

    items: Ints  # [visits, k]
    scores: Floats

    @classmethod
    def empty(cls, visits: int, k: int) -> TopK:
        return cls(np.full((visits, k), -1, np.int32), np.full((visits, k), -np.inf))


class Scores(NamedTuple):
    """All of a method's scores that a list can need."""

    unseen: TopK  # among the items that the user has not had
    had: Floats  # for each entry of `Replay.had`
    recency: Floats  # for each such entry, what `own` multiplies


class Peers:
    """The methods, fitted on a replay's known events. Every `days` and `visits` is a half-life."""

    def __init__(self, replay: Replay) -> None:
        self.replay, log = replay, replay.known.log
        self._log = log.where(replay.feedback.weights[log.events.types] > 0)
        times = self._log.events.timestamps
        ages = (np.nanmax(log.events.timestamps, initial=0) - times) / DAY
        self._ages = np.nan_to_num(ages, nan=np.nanmax(ages, initial=0))
        self._ease = lru_cache(maxsize=1)(self._fit_ease)

    def recent_popularity(self, days: float) -> Scores:
        return self._scores(self._popularity(days), 1)

    def again(self, visits: float, days: float) -> Scores:
        return self._scores(self._popularity(days), visits)

    def ease(self, days: float, penalty: float, visits: float) -> Scores:
        """votes = h B, where h is the history, and B is fitted on events that fade with their age."""
        items, weights = self._ease(days, penalty)

        def votes(histories: sp.csr_array) -> sp.csr_array:
            dense = histories[:, items] @ weights
            offsets = np.arange(len(dense) + 1) * len(items)
            return sp.csr_array((dense.ravel(), np.tile(items, len(dense)), offsets), histories.shape)

        return self._scores(self._tie_break, visits, votes)

    def session_knn(self, days: float, visits: float) -> Scores:
        """votes = Σ w x / Σ w over the nearest known histories x, where w = freshness × Σ idf h x.

        Both h and x have length one.
        """
        sessions, ages = self._sessions
        idf = np.log(
            (sessions.shape[0] + 1) / np.bincount(sessions.indices, minlength=sessions.shape[1]).clip(1)
        )
        keys = (sessions * _faded(ages, days)[:, None] * idf.astype(np.float32)).T.tocsr()

        def votes(histories: sp.csr_array) -> sp.csr_array:
            nearest = _largest(histories @ keys, NEIGHBOURS)
            shares = nearest / nearest.sum(axis=1).clip(min=1e-30)[:, None]
            # Scaling the votes up by the history's length ranks as scaling the history down would.
            return (shares * _lengths(histories)[:, None]).tocsr() @ sessions

        return self._scores(self._tie_break, visits, votes)

    def lists(self, scores: Scores, target: Target, own: Own) -> Ints:
        """Return a list for each visit, of the items that may be an answer to the target."""
        if own is None:
            return scores.unseen.items
        had, items, best = self.replay.had, scores.unseen.items.copy(), scores.unseen.scores.copy()
        top = TopK(items, best) if target == "all" else TopK.empty(*items.shape)
        totals = np.where(self.replay.is_hidden, -np.inf, scores.had + own * scores.recency)
        _offer_rows(*top, had.offsets, had.events.items, totals)
        return top.items

    def _popularity(self, days: float) -> Floats:
        counts = np.bincount(self._log.events.items, _faded(self._ages, days), self.replay.item_count)
        return np.where(self.replay.is_listable, counts / counts.max(initial=FADED), -np.inf)

    @cached_property
    def _tie_break(self) -> Floats:
        return TIE_BREAK * self._popularity(14)

    def _events(self, weights: Floats) -> sp.csr_array:
        """Return the known events' weights, summed as [users, items]."""
        shape = self._log.user_count, self.replay.item_count
        return sp.csr_array((weights.astype(np.float32), (self._log.users, self._log.events.items)), shape)

    @cached_property
    def _sessions(self) -> tuple[sp.csr_array, Floats]:
        """Return the histories of the users who were last active, and the days since then."""
        ages = np.full(self._log.user_count, np.inf)
        np.minimum.at(ages, self._log.users, self._ages)
        users = np.argsort(ages, kind="stable")[: min(MOST_SESSIONS, np.isfinite(ages).sum())]
        counts = self._events(np.ones(len(self._ages)))[users]
        return (counts / _lengths(counts)[:, None]).tocsr(), ages[users]

    def _fit_ease(self, days: float, penalty: float) -> tuple[Ints, Floats]:
        items = np.argsort(-self._popularity(days), kind="stable")[:EXACT_ITEMS].astype(np.int32)
        events = self._events(_faded(self._ages, days)).minimum(1)[:, items]
        return items, ease_weights((events.T @ events).toarray(), penalty, len(items))

    def _scores(
        self, popularity: Floats, visits: float, votes: Callable[[sp.csr_array], sp.csr_array] | None = None
    ) -> Scores:
        replay, had = self.replay, self.replay.had
        recency = replay.sum_by_item(_faded(replay.visits_ago, visits))
        shape = had.user_count, replay.item_count
        histories = sp.csr_array((recency.astype(np.float32), had.events.items, had.offsets), shape)
        scores = Scores(TopK.empty(had.user_count, replay.k), np.empty(len(recency)), recency)
        by_popularity, totals = np.argsort(-popularity, kind="stable"), popularity.copy()
        for start in range(0, had.user_count, VISITS_AT_ONCE):
            block = histories[start : start + VISITS_AT_ONCE]
            cast = votes(block) if votes else block[:, :0]
            sparse = cast.indptr.astype(np.int64), cast.indices.astype(np.int32), cast.data.astype(np.float32)
            own = had.offsets[start:], had.events.items, scores.had
            best = scores.unseen.items[start:], scores.unseen.scores[start:]
            _tally(*sparse, *own, *best, popularity, by_popularity, totals)
        return scores


class Peer(NamedTuple):
    score: Callable[..., Scores]  # a method of `Peers`
    grid: Mapping[str, tuple[float, ...]]  # its arguments; the first of each stands if nothing can be tuned
    own: tuple[Own, ...]


VISITS, OWN = (3, 1, 10, 50), (0.5, 0, 0.1, 2)
PEERS = {
    "EASE": Peer(Peers.ease, {"days": (3650, 90), "penalty": (300, 30), "visits": VISITS}, OWN),
    "session kNN": Peer(Peers.session_knn, {"days": (365, 14), "visits": VISITS}, OWN),
    "again": Peer(Peers.again, {"visits": VISITS, "days": (7, 30)}, (2, 0.5, 10)),
    "recent popularity": Peer(Peers.recent_popularity, {"days": (30, 1, 3, 7, 120, 3650)}, (0,)),
}


def tuned_lists(peer: Peer, inner: Peers, outer: Peers) -> dict[Target, tuple[Ints, PeerSettings]]:
    """Return the outer replay's lists for each target, under the settings that do best on the inner one."""
    best: dict[Target, tuple[float, tuple[float, ...], Own]] = {}
    for arguments, target, own, ndcg in _trials(peer, inner, outer.replay.targets):
        if target not in best or ndcg > best[target][0]:
            best[target] = ndcg, arguments, own
    found: dict[Target, tuple[Ints, PeerSettings]] = {}
    for arguments in sorted({arguments for _, arguments, _ in best.values()}):
        settings = dict(zip(peer.grid, arguments, strict=True))
        scores = peer.score(outer, **settings)
        for target, (_, chosen, own) in best.items():
            if chosen == arguments:
                found[target] = outer.lists(scores, target, own), settings | {"own": own}
    return found


def _trials(
    peer: Peer, peers: Peers, targets: list[Target]
) -> Iterator[tuple[tuple[float, ...], Target, Own, float]]:
    """Yield the summed NDCG of every combination of settings, for each target."""
    choices: dict[Target, tuple[Own, ...]] = {
        "all": (*peer.own, None),
        "repeats": peer.own,
        "first_purchases": (None,),
    }
    for arguments in product(*peer.grid.values()):
        scores = peer.score(peers, **dict(zip(peer.grid, arguments, strict=True)))
        for target in targets:
            for own in choices[target]:
                lists = peers.lists(scores, target, own)[peers.replay.asked(target)]
                yield arguments, target, own, float(peers.replay.metrics(target, lists)["ndcg"].sum())


def _faded(ages: Floats | Ints, half_life: float) -> Floats:
    weights: Floats = np.maximum(0.5 ** (ages / half_life), FADED).astype(np.float32)
    return weights


def _lengths(rows: sp.csr_array) -> Floats:
    lengths: Floats = np.sqrt(rows.power(2).sum(axis=1))
    return lengths


def _largest(rows: sp.csr_array, count: int) -> sp.csr_array:
    """Keep only each row's largest entries, in place."""
    for start, stop in pairwise(rows.indptr.tolist()):
        if stop - start > count:
            rows.data[start + np.argpartition(-rows.data[start:stop], count)[count:]] = 0
    rows.eliminate_zeros()
    return rows


@kernel(inline=True)
def _offer(items: Ints, scores: Floats, item: int, score: float) -> None:
    place = len(items) - 1
    if score > scores[place]:
        while place and score > scores[place - 1]:
            items[place], scores[place] = items[place - 1], scores[place - 1]
            place -= 1
        items[place], scores[place] = item, score


@kernel()
def _offer_rows(best_items: Ints, best_scores: Floats, offsets: Ints, items: Ints, scores: Floats) -> None:
    for visit in range(len(best_items)):
        for at in range(offsets[visit], offsets[visit + 1]):
            _offer(best_items[visit], best_scores[visit], items[at], scores[at])


@kernel()
def _tally(
    vote_offsets: Ints,
    voted: Ints,
    votes: Floats,
    had_offsets: Ints,
    had: Ints,
    had_scores: Floats,
    best_items: Ints,
    best_scores: Floats,
    popularity: Floats,
    by_popularity: Ints,
    totals: Floats,
) -> None:
    """Fill in a block's `had_scores` and best unseen items. `totals` equals `popularity` between visits."""
    for visit in range(len(vote_offsets) - 1):
        ballots = range(vote_offsets[visit], vote_offsets[visit + 1])
        own = range(had_offsets[visit], had_offsets[visit + 1])
        items, scores = best_items[visit], best_scores[visit]
        for at in ballots:
            totals[voted[at]] += votes[at]
        for at in own:
            had_scores[at], totals[had[at]] = totals[had[at]], -np.inf
        for at in ballots:
            _offer(items, scores, voted[at], totals[voted[at]])
            totals[voted[at]] = -np.inf
        for item in by_popularity[: len(items) + len(own) + len(ballots)]:
            _offer(items, scores, item, totals[item])
        for at in ballots:
            totals[voted[at]] = popularity[voted[at]]
        for at in own:
            totals[had[at]] = popularity[had[at]]
