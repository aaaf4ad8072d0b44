"""The two stages as a model, with items that are newer than the training."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from kgrec.bundle.format import Part
from kgrec.data.catalogue import UNKNOWN
from kgrec.data.feedback import Feedback
from kgrec.data.history import Profile
from kgrec.data.scale import Scale
from kgrec.kernels import cores
from kgrec.kernels.arrays import Array, Floats, Ints, unit_rows
from kgrec.ranking.content import Content
from kgrec.ranking.kdgat import KdgatModel
from kgrec.ranking.model import Influence, Model, Pool, Query
from kgrec.ranking.newcomers import Newcomers
from kgrec.rules.scored import Scored

from .dense import NO_DIRECTION, Dense, Taste
from .influence import amounts_of, slopes_for
from .like_minded import LikeMindedModel
from .opinions import opinions_of
from .pool import ranked, with_newcomers
from .ranker import Ranker
from .signals import Shortlist, Signals

MOST_NEW_IN_HISTORY = 50


@dataclass(slots=True)
class Visit:
    """As little as names a pool in the cache. The rest is worked out when something needs it."""

    profile: Profile  # in the model's rows
    period: int
    new_direction: Floats  # of the liked items that only their facts can place
    new_weight: float
    taste: Taste | None = None
    dense: Dense | None = None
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
        self._newcomers, self._feedback = newcomers, feedback
        self._signals = Signals(kdgat.encoder, part.arrays, content.trained_facts)
        self._ranker = Ranker.stored_in(part.arrays)
        self.scale = scale or (Scale(*part.info["scale"]) if part.info["scale"] else None)
        self._settings = feedback.weights.tobytes() + repr(self.scale).encode()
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
        proposals = self._signals.proposals(self._index, tastes, [query.hidden for query in queries])
        found = cores.each(partial(ranked, self._signals.tables, self._ranker), proposals)
        for query, proposal, (shortlist, rows, scores, notes) in zip(queries, proposals, found, strict=True):
            query.taste.dense, query.taste.shortlist = proposal.dense, shortlist
            pools.append(Pool(Scored(rows, scores), notes))
        return pools

    def head(self, pool: Pool) -> Scored:
        head, (rows, vectors) = super().head(pool), self._newcomers.contenders
        if not len(head.rows):
            return head
        return Scored(*with_newcomers(*head, pool.notes, rows, vectors, self._newcomers.catalogue.id_order))

    def scores(self, visit: Visit, rows: Ints) -> Scored:
        taste, dense = self._taste(visit), self._dense(visit)
        (trained, model_rows), (new, vectors) = self.items.among(rows), self._newcomers.among(rows)
        estimates = vectors @ dense.queries[0] * self._signals.dense_blend.sum()
        return Scored(
            np.concatenate([trained, new]),
            np.concatenate([self._signals.blended(taste, dense, model_rows), estimates]),
        )

    def influence(self, query: Query[Visit], rows: Ints) -> Influence:
        taste, dense, targets = self._taste(query.taste), self._dense(query.taste), self.items.to_model(rows)
        found = query.taste.shortlist
        if not found or not len(slopes := slopes_for(self._ranker, found, targets)):
            found = self._signals.describe(taste, dense, targets[targets != UNKNOWN])
            slopes = slopes_for(self._ranker, found, targets)
        fixed = self._signals.tables, self._encoder.network, self._encoder.transposes
        vectors = self._newcomers.vectors(rows)
        amounts = amounts_of(*fixed, taste, dense, found.sparse_scales, targets, vectors, slopes)
        return Influence(self.items.to_catalogue.take(taste.opinions.items), amounts)

    def _dense(self, visit: Visit) -> Dense:
        if visit.dense is None:
            visit.dense = self._signals.dense(self._taste(visit))
        return visit.dense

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
