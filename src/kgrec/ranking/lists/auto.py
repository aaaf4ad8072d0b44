"""The default model: the pipeline's lists, joined by items that are newer than the training."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from kgrec.data.catalogue import UNKNOWN
from kgrec.data.feedback import Feedback
from kgrec.data.history import Profile
from kgrec.data.scale import Scale
from kgrec.kernels import cores
from kgrec.kernels.arrays import Floats, Ints, unit_rows
from kgrec.kernels.compiling import kernel
from kgrec.kernels.matmul import dots
from kgrec.ranking.kdgat.estimates import Described
from kgrec.ranking.kdgat.new_items import NewItems
from kgrec.ranking.pipeline import Pipeline, Shortlists
from kgrec.ranking.preferences import Preferences
from kgrec.ranking.requests import NO_DIRECTION, Request, Requests
from kgrec.rules.scored import Scored, places_among_few

from .model import POOL, Influence, Model, Pool, Query

MOST_NEW_IN_HISTORY = 50
FEWEST_AT_ONCE, MOST_AT_ONCE = 4, 32  # requests in one pass of the pipeline
YARDSTICKS = 128  # trained items, by which a new item's vector is put on the blend's scale


class Workings(NamedTuple):
    """The batch that a query was scored in."""

    requests: Requests
    position: int
    shortlists: Shortlists


class AutoModel(Model):
    def __init__(
        self,
        pipeline: Pipeline,
        new_items: NewItems,
        feedback: Feedback,
        scale: Scale | None,
        fallback: Model,
    ) -> None:
        self.items, self.pipeline, self.fallback = new_items.items, pipeline, fallback
        self._new_items, self._feedback, self._scale = new_items, feedback, scale
        self._encoder, count = pipeline.users.encoder, len(self.items.to_catalogue)
        self._yardsticks = np.arange(0, count, count // YARDSTICKS + 1, dtype=np.int32)

    def request(self, profile: Profile, hidden: Ints) -> Request | None:
        request = self.translated(profile, hidden)
        if len(request.events) < len(profile.events):
            request = request._replace(new_items=self._liked_new_items(profile))
        return request if request.events or len(request.new_items) else None

    def pools(self, queries: Sequence[Query]) -> list[Pool]:
        blocks = [queries[block] for block in cores.blocks(len(queries), FEWEST_AT_ONCE, MOST_AT_ONCE)]
        return list(chain.from_iterable(cores.each(self._pools, blocks, least=1)))

    def head(self, query: Query, pool: Pool) -> Scored:
        head, (rows, described) = super().head(query, pool), self._new_items.contenders
        if not len(head.rows) or not len(rows):
            return head
        bars, user = pool.notes[: len(head.rows)], pool.notes[len(head.rows) :]
        estimates = self._estimates(query.request, user, described)
        return Scored(*with_new_items(*head, bars, rows, estimates, self._new_items.catalogue.id_order))

    def scores(self, query: Query, rows: Ints) -> Scored:
        requests = self._batch([query])
        (trained, model_rows), (new, described) = self.items.among(rows), self._new_items.among(rows)
        scored = Scored(trained, self.pipeline.blended(requests, model_rows[None])[0])
        if not len(new):
            return scored
        # A new item has only an estimated product. A line through the yardsticks says what that is worth.
        user = self.pipeline.users.of(requests)[0, 0]
        products = dots(self._encoder.item_vectors, self._yardsticks, user)
        blended, centred = (
            self.pipeline.blended(requests, self._yardsticks[None])[0],
            products - products.mean(),
        )
        slope = max(float(blended @ centred / (centred @ centred + 1e-12)), 1e-3)
        estimates = blended.mean() + slope * (
            self._estimates(query.request, user, described) - products.mean()
        )
        return Scored(np.concatenate([trained, new]), np.concatenate([scored.scores, estimates]))

    def influence(self, query: Query, rows: Ints) -> Influence:
        targets = self.items.to_model(rows)
        is_new = targets == UNKNOWN
        trained = targets.compress(~is_new)
        requests, position, features = self._features(query, trained)
        amounts = self.pipeline.contributions(requests, position, trained, features)
        if len(trained) < len(rows):
            amounts, of_trained = np.empty((len(rows), amounts.shape[1]), np.float32), amounts
            vectors = self._new_items.vectors(rows[is_new]) - self._new_items.mean
            slopes = np.ones((len(vectors), 1), np.float32)
            amounts[~is_new] = of_trained
            amounts[is_new] = self.pipeline.users.influence(requests, position, vectors, slopes)
        history = requests.preferences.items[requests.preferences.span(position)]
        return Influence(self.items.to_catalogue.take(history), amounts)

    def _estimates(self, request: Request, user: Floats, items: Described) -> Floats:
        events = request.events
        liked = events.items.compress(self._feedback.approves(events.types, events.ratings, self._scale))
        return self._new_items.estimator.estimates(user, liked, items)

    def _batch(self, queries: Sequence[Query]) -> Requests:
        return Requests([query.request for query in queries], self._feedback, self._scale)

    def _pools(self, queries: Sequence[Query]) -> list[Pool]:
        found = self.pipeline.shortlists(requests := self._batch(queries))
        unordered, users = self.pipeline.ranker.scores(found.features), self.pipeline.users.of(requests)
        sizes, rows, scores, notes = _in_order(found.items, unordered, self._encoder.item_vectors, users)
        pools = []
        for position, (query, size) in enumerate(zip(queries, sizes.tolist(), strict=True)):
            if query.keeps_workings:
                query.workings = Workings(requests, position, found)
            items = Scored(rows[position, :size], scores[position, :size])
            pools.append(Pool(items, notes[position, : size + users.shape[2]]))
        return pools

    def _features(self, query: Query, items: Ints) -> tuple[Requests, int, Floats]:
        """Take the items' features from the query's shortlist if it has them all, and else compute them."""
        if query.workings:
            requests, position, (listed, features) = query.workings
            _, places = (items[:, None] == listed[position]).nonzero()
            if len(places) == len(items):
                return requests, position, features[position].take(places, axis=0)
        requests = self._batch([query])
        return requests, 0, self.pipeline.features(requests, items[None])[0]

    def _liked_new_items(self, profile: Profile) -> Floats:
        """Return the direction of the liked items that only their facts can place, times their weight."""
        preferences = Preferences.of_one(profile.events, self._feedback, self._scale)
        items, weights = preferences.items, preferences.weights
        new = np.flatnonzero((self.items.to_model(items) == UNKNOWN) & (weights > 0))[-MOST_NEW_IN_HISTORY:]
        if not len(new := new[self._new_items.is_placed(items[new])]):
            return NO_DIRECTION
        directions = unit_rows(self._new_items.vectors(items[new])[:, : self._encoder.width])
        return unit_rows(weights[new] @ directions) * weights[new].sum()


@kernel()
def _in_order(
    items: Ints, unordered: Floats, item_vectors: Floats, users: Floats
) -> tuple[Ints, Ints, Floats, Floats]:
    """Return each list's size, rows and scores, and its notes: each place's bar, then the user's vector."""
    sizes, rows, scores = np.empty(len(items), np.int64), np.empty_like(items), np.empty_like(unordered)
    notes = np.empty((len(items), items.shape[1] + users.shape[2]), np.float32)
    for user in range(len(items)):
        size = sizes[user] = np.count_nonzero(items[user] >= 0)
        own, vector = items[user, :size], users[user, 0]
        for at, place in enumerate(places_among_few(unordered[user, :size], own)):
            rows[user, place], scores[user, place] = own[at], unordered[user, at]
        products = dots(item_vectors, own, vector)
        for at, place in enumerate(places_among_few(products, own)):
            notes[user, place] = products[at]
        for j, number in enumerate(vector):
            notes[user, size + j] = number
    return sizes, rows, scores, notes


@kernel()
def with_new_items(
    rows: Ints, scores: Floats, bars: Floats, new: Ints, estimates: Floats, tie_order: Ints
) -> tuple[Ints, Floats]:
    """A new item takes the place that its estimate would earn among the pool's products, and that score."""
    entrants, ties, count = np.empty(len(new), np.int32), np.empty(len(new), np.int32), 0
    products = np.empty(len(new), np.float32)
    for at, row in enumerate(new):
        products[count] = estimates[at]
        if products[count] > bars[-1]:
            entrants[count], ties[count], count = row, tie_order[row], count + 1
    order = np.empty(count, np.int32)
    for at, place in enumerate(places_among_few(products[:count], ties[:count])):
        order[place] = at
    count, taken = min(count, POOL), 0
    all_rows, all_scores = np.empty(len(rows) + count, np.int32), np.empty(len(rows) + count, np.float32)
    for place, bar in enumerate(bars):
        while taken < count and products[order[taken]] > bar:
            all_rows[place + taken], all_scores[place + taken] = entrants[order[taken]], scores[place]
            taken += 1
        all_rows[place + taken], all_scores[place + taken] = rows[place], scores[place]
    return all_rows, all_scores
