"""The two stages as a model, with items and users that are newer than the training."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Array, Floats, Ints, unit_rows
from ...bundle.format import Part
from ...feedback import Feedback
from ...history import Profile
from ...live.catalogue import UNKNOWN
from ...rating.scale import Scale
from ...rules.arrangement import Scored, best
from ..content import Content
from ..encoder import Person, dots
from ..kdgat import KdgatModel
from ..model import POOL, Influence, Model, Query
from ..newcomers import Newcomers
from . import kernels
from .kernels import MATRICES, READINGS
from .opinions import Opinions, opinions_of
from .ranker import Ranker
from .signals import DENSE, SIGNALS, Signals, Taste

MOST_NEW_IN_HISTORY = 50


class AutoModel(Model[Taste]):
    def __init__(
        self, part: Part, kdgat: KdgatModel, content: Content, newcomers: Newcomers, feedback: Feedback
    ) -> None:
        self.items, self._encoder, self._index = kdgat.items, kdgat.encoder, kdgat.index
        self._arrays, self._newcomers, self._feedback = part.arrays, newcomers, feedback
        self._signals = Signals(kdgat.encoder, part.arrays, content.trained_facts)
        self._ranker = Ranker.stored_in(part.arrays)
        self.scale = Scale(*part.info["scale"]) if part.info["scale"] else None

    def taste(self, profile: Profile) -> tuple[Taste, Sequence[Array]] | None:
        person, whole = self._encoder.person(profile), opinions_of(profile.events, self._feedback, self.scale)
        rows = self.items.to_model(whole.items)
        known = rows != UNKNOWN
        opinions = Opinions(rows[known], whole.weights[known], whole.places[known])
        liked = float(np.maximum(opinions.weights, 0).sum())
        new, new_weights = self._new_in(whole, known)
        if len(new):
            outside = unit_rows(
                new_weights @ unit_rows(self._newcomers.vectors(new)[:, : self._encoder.width])
            )
            share = float(new_weights.sum() / (new_weights.sum() + liked))
        elif len(opinions.items) or len(person.facts):
            outside, share = (np.empty(0, np.float32), 0.0) if liked else (self._like_minded(person), 1.0)
        else:
            return None
        inputs = (*opinions, person.facts, outside, np.array([person.start, share]))
        return Taste(person, opinions, outside, share), inputs

    def pools(self, queries: Sequence[Query[Taste]]) -> list[Scored]:
        shortlists = self._signals.shortlists(
            self._index, [q.taste for q in queries], [q.hidden for q in queries]
        )
        return [best(Scored(s.rows, self._ranker.scores(s.features) - s.penalties), POOL) for s in shortlists]

    def head(self, taste: Taste, pool: Scored) -> Scored:
        """A new item takes the place that its estimated vector would earn among the pool's vectors."""
        head, (rows, vectors) = super().head(taste, pool), self._newcomers.contenders
        if not len(rows) or not len(pool.rows):
            return head
        query = self._query(taste)
        bar, scores = np.sort(dots(self._encoder.item_vectors, pool.rows, query)), vectors @ query
        if not (above := scores > bar[0]).any():
            return head
        entrants = best(Scored(rows[above], scores[above]), POOL, self._newcomers.catalogue.id_order)
        places = len(bar) - np.searchsorted(bar, entrants.scores)
        return Scored(
            np.insert(head.rows, places, entrants.rows), np.insert(head.scores, places, head.scores[places])
        )

    def scores(self, taste: Taste) -> Scored:
        dense = self._signals.dense(taste)
        rows, vectors = self._newcomers.placed
        weight = self._signals.blend[:DENSE].sum()
        return Scored(
            np.concatenate([self.items.to_catalogue, rows]),
            np.concatenate([self._signals.blended(taste, dense), vectors @ dense.queries[0] * weight]),
        )

    def influence(self, query: Query[Taste], rows: Ints) -> Influence:
        """The ranker's slope along each signal, times what each history item adds to that signal."""
        taste, signals, targets = query.taste, self._signals, self.items.to_model(rows)
        items, known, dense = taste.opinions.items, targets != UNKNOWN, signals.dense(taste)
        totals, scales, _ = signals.sparse(taste, dense)
        slopes = np.zeros((len(rows), SIGNALS), np.float32)
        slopes[~known, 0] = 1
        slopes[known] = self._ranker.slopes(
            signals.describe(taste, dense, totals, scales, targets[known]).features
        )[:, :SIGNALS]
        amounts = np.zeros((len(items), len(rows)), np.float32)
        by_total = slopes[known, DENSE:].reshape(-1, MATRICES, READINGS) * scales
        amounts[:, known] = kernels.contributions(
            *signals.matrices, items, dense.readings, targets[known], by_total
        )
        vectors = self._newcomers.vectors(rows) - self._arrays["item_mean"]
        for reading, encoded in enumerate(dense.encoded):
            amounts += self._encoder.influence(encoded, items, vectors) * (
                slopes[:, reading] * dense.scales[reading]
            )
        return Influence(self.items.to_catalogue[items], amounts)

    def _query(self, taste: Taste) -> Floats:
        encoded = self._encoder.encode(taste.person, taste.opinions.items, taste.opinions.weights)
        return self._signals.mixed(taste, encoded)

    def _new_in(self, whole: Opinions, known: Array) -> tuple[Ints, Floats]:
        """The liked items of a history that only their facts can place."""
        positions = np.flatnonzero(~known & (whole.weights > 0))[-MOST_NEW_IN_HISTORY:]
        if len(positions):
            positions = positions[self._newcomers.is_placed(whole.items[positions])]
        return whole.items[positions], whole.weights[positions]

    def _like_minded(self, person: Person) -> Floats:
        """The mean user, moved by how users with each of these attribute values differ from it."""
        leanings = self._arrays["fact_leanings"][person.facts - len(self._encoder.item_vectors)]
        return unit_rows(self._arrays["user_mean"] + leanings.sum(axis=0))
