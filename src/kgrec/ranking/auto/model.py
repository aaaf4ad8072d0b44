"""The two stages as a model, with items that are newer than the training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Array, Floats, Ints, unit_rows
from ...bundle.format import Part
from ...feedback import Feedback
from ...history import Profile
from ...live.catalogue import UNKNOWN
from ...rating.scale import Scale
from ...rules.arrangement import Scored, best
from ..content import Content
from ..encoder import dots
from ..kdgat import KdgatModel
from ..model import POOL, Influence, Model, Pool, Query
from ..newcomers import Newcomers
from . import kernels
from .features import DENSE, SIGNALS
from .kernels import MATRICES, READINGS
from .like_minded import LikeMindedModel
from .opinions import opinions_of
from .ranker import Ranker
from .signals import NO_DIRECTION, Dense, Shortlist, Signals, Taste

MOST_NEW_IN_HISTORY = 50


@dataclass(slots=True)
class Visit:
    """As little as names a pool in the cache. The rest is worked out when something needs it."""

    profile: Profile  # in the model's rows
    period: int
    new_direction: Floats  # of the liked items that only their facts can place
    new_weight: float
    taste: Taste | None = None
    shortlist: Shortlist | None = None


class AutoModel(Model[Visit]):
    def __init__(
        self,
        part: Part,
        kdgat: KdgatModel,
        content: Content,
        newcomers: Newcomers,
        feedback: Feedback,
        scale: Scale | None,
    ) -> None:
        self.items, self._encoder, self._index = kdgat.items, kdgat.encoder, kdgat.index
        self._item_mean, self._newcomers, self._feedback = part.arrays["item_mean"], newcomers, feedback
        self._signals = Signals(kdgat.encoder, part.arrays, content.trained_facts)
        self._ranker = Ranker.stored_in(part.arrays)
        self.scale = scale or (Scale(*part.info["scale"]) if part.info["scale"] else None)
        self._settings = feedback.table.tobytes() + repr(self.scale).encode()
        self.fallback = self._like_minded = LikeMindedModel(part, kdgat, newcomers)

    def taste(self, profile: Profile) -> tuple[Visit, Sequence[Array | bytes]] | None:
        known = self.items.known(profile)
        events, period = known.events, self._signals.period_of(profile.events)
        direction, weight = (
            self._new_in(profile) if len(events) < len(profile.events) else (NO_DIRECTION, 0.0)
        )
        if not (events or weight):
            return None
        rest = repr((self._encoder.all_it_reads_of(profile), period, weight)).encode()
        inputs = events.items, events.ratings, events.types, direction, rest, self._settings
        return Visit(known, period, direction, weight), inputs

    def pools(self, queries: Sequence[Query[Visit]]) -> list[Pool]:
        tastes, pools = [self._taste(query.taste) for query in queries], []
        shortlists = self._signals.shortlists(self._index, tastes, [query.hidden for query in queries])
        for query, found in zip(queries, shortlists, strict=True):
            query.taste.shortlist = found
            scores = self._ranker.scores(found.features) - found.penalties
            pools.append(Pool(best(Scored(found.rows, scores), POOL), found.dense.queries[0].copy()))
        return pools

    def head(self, pool: Pool) -> Scored:
        """A new item takes the place that its estimated vector would earn among the pool's vectors."""
        head, (rows, vectors) = super().head(pool), self._newcomers.contenders
        if not len(rows) or not len(head.rows):
            return head
        bar, scores = dots(self._encoder.item_vectors, pool.items.rows, pool.query), vectors @ pool.query
        bar.sort()
        if not np.count_nonzero(above := scores > bar[0]):
            return head
        entrants = best(Scored(rows[above], scores[above]), POOL, self._newcomers.catalogue.id_order)
        # An entrant goes before the item whose place it takes, and takes its score.
        places = np.concatenate([len(bar) - bar.searchsorted(entrants.scores), np.arange(len(bar))])
        order = places.argsort(kind="stable")
        return Scored(np.concatenate([entrants.rows, head.rows])[order], head.scores[places[order]])

    def scores(self, visit: Visit, rows: Ints) -> Scored:
        taste = self._taste(visit)
        dense = visit.shortlist.dense if visit.shortlist else self._signals.dense(taste)
        (trained, model_rows), (new, vectors) = self.items.among(rows), self._newcomers.among(rows)
        estimates = vectors @ dense.queries[0] * self._signals.blend[:DENSE].sum()
        return Scored(
            np.concatenate([trained, new]),
            np.concatenate([self._signals.blended(taste, dense, model_rows), estimates]),
        )

    def influence(self, query: Query[Visit], rows: Ints) -> Influence:
        """The ranker's slope along each signal, times what each history item adds to that signal."""
        items, targets = self._taste(query.taste).opinions.items, self.items.to_model(rows)
        known = targets != UNKNOWN
        features, dense, sparse_scales = self._described(query.taste, targets[known])
        slopes = np.zeros((len(rows), SIGNALS), np.float32)
        slopes[:, 0], slopes[known] = 1, self._ranker.slopes(features)[:, :SIGNALS]
        amounts = np.zeros((len(items), len(rows)), np.float32)
        by_total = slopes[known, DENSE:].reshape(-1, MATRICES, READINGS) * sparse_scales
        amounts[:, known] = kernels.contributions(
            *self._signals.matrices, items, dense.readings, targets[known], by_total
        )
        by_query = (slopes[:, :DENSE] * dense.scales).T[: len(dense.encoded), :, None]
        pulls = by_query * (self._newcomers.vectors(rows) - self._item_mean)
        amounts += self._encoder.influence(dense.encoded, items, pulls)
        return Influence(self.items.to_catalogue[items], amounts)

    def _described(self, visit: Visit, rows: Ints) -> tuple[Floats, Dense, Floats]:
        """The rows' features, from the shortlist if this request made one that has them all."""
        if found := visit.shortlist:
            positions = (rows[:, None] == found.rows).nonzero()[1]
            if len(positions) == len(rows):
                return found.features[positions], found.dense, found.sparse_scales
        dense = self._signals.dense(taste := self._taste(visit))
        found = self._signals.describe(taste, dense, self._signals.sparse(taste, dense), rows)
        return found.features, dense, found.sparse_scales

    def _taste(self, visit: Visit) -> Taste:
        if visit.taste is None:
            person = self._encoder.person(visit.profile)
            opinions = opinions_of(visit.profile.events, self._feedback, self.scale)
            outside, share = NO_DIRECTION, 0.0
            if visit.new_weight:
                liked = float(np.maximum(opinions.weights, 0).sum())
                outside, share = visit.new_direction, visit.new_weight / (visit.new_weight + liked)
            elif not np.count_nonzero(opinions.weights > 0):
                outside, share = self._like_minded.direction(person), 1.0
            visit.taste = Taste(person, opinions, visit.period, outside, share)
        return visit.taste

    def _new_in(self, profile: Profile) -> tuple[Floats, float]:
        """The direction and weight of the liked items that only their facts can place."""
        items, weights, _ = opinions_of(profile.events, self._feedback, self.scale)
        new = np.flatnonzero((self.items.to_model(items) == UNKNOWN) & (weights > 0))[-MOST_NEW_IN_HISTORY:]
        new = new[self._newcomers.is_placed(items[new])]
        directions = unit_rows(self._newcomers.vectors(items[new])[:, : self._encoder.width])
        return unit_rows(weights[new] @ directions), float(weights[new].sum())
