"""The one scoring path. The API and the command line both get their lists here."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from kgrec.bundle.format import Bundle
from kgrec.bundle.index import VectorIndex
from kgrec.bundle.parts import ATTRIBUTES, CONTENT, DATA, KDGAT, RANKER, RATINGS, TOGETHER
from kgrec.bundle.texts import Texts
from kgrec.data.catalogue import UNKNOWN, Catalogue, ItemMap
from kgrec.data.choices import HOUR, NO_CHOICES, Choices, NewChoices
from kgrec.data.facts import Arm
from kgrec.data.feedback import Feedback
from kgrec.data.history import Events, Profile
from kgrec.data.scale import STARS, Scale
from kgrec.kernels import cores
from kgrec.kernels.arrays import Floats, Ints
from kgrec.rating.predictor import Predictor
from kgrec.rules.pages import Pages
from kgrec.rules.scored import NOTHING, Scored, best
from kgrec.rules.search import matching
from kgrec.schema.options import ListOptions, RecommendOptions, SimilarOptions
from kgrec.schema.replies import Interest

from .content import Content
from .explain.interests import interests_of
from .explain.paths import Surroundings
from .explain.reasons import Citations, Reasons
from .kdgat.new_items import NewItems
from .lists.audience import STAND_INS, Audiences, Population, Target
from .lists.auto import AutoModel
from .lists.by_attributes import ByAttributesModel
from .lists.by_rating import ByRatingModel
from .lists.kdgat import KdgatModel
from .lists.model import POOL, Listing, Model, Pool, Query
from .lists.similar import Similarity
from .lists.together import Together
from .lists.trending import Trends
from .pipeline import Pipeline
from .preferences import Preferences
from .related import Related

MOST_SOURCES = 200
USERS_AT_ONCE = 256


class Prepared(NamedTuple):
    """A request up to the point where it needs its pool, which a cache may hold."""

    profile: Profile
    options: RecommendOptions
    hidden: Ints
    model: Model | None
    query: Query | None  # None if the list needs no pool
    version: str = ""  # names the bundle, and the settings that say what events mean
    basket: Ints | None = None  # if the list is of what goes with these

    def key(self) -> str:
        """Equal keys give equal pools, in any process."""
        assert self.query
        return f"{self.version}:{type(self.model).__name__}:{self.query.request.digest()}"


def pools_for(requests: Sequence[Prepared]) -> list[Pool | None]:
    """Requests to one model share its search. It reads only bundles, so any thread may ask."""
    pools = {
        model: iter(model.pools([each.query for each in requests if each.model is model and each.query]))
        for model in {request.model for request in requests}
        if model
    }
    return [next(pools[request.model]) if request.model else None for request in requests]


def scale_for(bundle: Bundle | None, declared: tuple[float, float] | None) -> Scale | None:
    """Return the scale by which ratings count as likes or dislikes, or None if they are counts."""
    ends = declared or (bundle.parts[RANKER].info["scale"] if bundle and RANKER in bundle.parts else STARS)
    return Scale(*ends) if ends else None


class Recommender:
    def __init__(
        self,
        bundle: Bundle | None,
        catalogue: Catalogue,
        feedback: Feedback,
        scale: tuple[float, float] | None,
        latest_event: Callable[[], float] = float,
        new_choices: Callable[[], NewChoices] | None = None,
    ) -> None:
        """`latest_event` gives the time of the last event since training, or 0."""
        self.bundle, self.catalogue, self.feedback = bundle, catalogue, feedback
        parts = bundle.parts if bundle else {}
        self.models: dict[str, Model] = {}
        self.indexes: list[VectorIndex] = []
        self.similarity: Similarity | None = None
        self.scale = scale_for(bundle, scale)
        if bundle and KDGAT in parts:
            index = VectorIndex(bundle, KDGAT, "items")
            items = ItemMap(catalogue, Texts(parts[KDGAT].arrays, "item_ids"))
            pipeline = Pipeline(parts, index)
            kdgat = KdgatModel(pipeline.users.encoder, index, items)
            self.content = Content(catalogue, parts[CONTENT], items)
            new_items = NewItems(catalogue, parts[CONTENT], self.content, kdgat.encoder, items)
            by_attributes = ByAttributesModel(parts[ATTRIBUTES], pipeline.users, index, new_items)
            auto = AutoModel(pipeline, new_items, feedback, self.scale, by_attributes)
            self.models |= {"kdgat": kdgat, "auto": auto, "again": auto}
            self.similarity = Similarity(bundle, kdgat, new_items)
            self.indexes = [index, self.similarity.item_index, self.similarity.user_index]
        else:
            self.content = Content(catalogue, None, None)
        self._predictor = Predictor(bundle, catalogue) if RATINGS in parts else None
        if self._predictor:
            self.models["kg-lstm-usercf"] = ByRatingModel(self._predictor)
            self.indexes.append(self._predictor.user_index)
        meanings = repr((bundle and bundle.checksum, feedback.weights.tolist(), self.scale))
        self._version = hashlib.sha256(meanings.encode()).hexdigest()[:16]
        self.repeated_kinds = tuple(parts[RANKER].info["repeated_kinds"] if RANKER in parts else ())
        self._trained_until, self._latest_event = parts[DATA].info["clock"] if parts else 0.0, latest_event
        self.pages = Pages(catalogue, self._likeness)
        self.reasons = Reasons(catalogue, feedback, self.content, self.scale)
        self._related: Related | None = None
        if self.similarity:
            together = Together(parts[TOGETHER], catalogue, self.models["kdgat"].items)
            self._related = Related(self.similarity, together, self.pages, self.reasons)
        self._new_choices = new_choices

    @cached_property
    def _trends(self) -> Trends:
        trained = Choices.stored_in(self.bundle.parts[DATA].arrays) if self.bundle else NO_CHOICES
        return Trends(self.catalogue, trained, self._new_choices)

    @property
    def predictor(self) -> Predictor:
        return self._predictor or Predictor(
            self.bundle, self.catalogue
        )  # which says why there is no such model

    def warm_up(self) -> None:
        """Load every kernel and build every lazy index, so that the first request is as quick as the rest."""
        _ = self.pages.fields, self.catalogue.id_order
        for name, model in self.models.items():
            item, rating = model.items.to_catalogue[:1], self.scale.high if self.scale else 1
            profile = Profile(Events(item, np.full(1, rating, np.float32), np.zeros(1), item * 0), {})
            self.recommend(
                [profile], RecommendOptions.model_validate({"model": name, "explain": True, "k": POOL + 1})
            )

    def recommend(self, profiles: Sequence[Profile], options: RecommendOptions) -> list[Listing]:
        requests = [self.prepare(profile, options) for profile in profiles]
        pages = list(map(self.page, requests, pools_for(requests)))
        if not options.explain:
            return pages
        return list(map(self.explained, requests, pages, cores.each(self.citations, requests, pages)))

    def recommend_each(
        self,
        user_ids: Sequence[str],
        profiles_of: Callable[[Sequence[str]], list[Profile]],
        options: RecommendOptions,
    ) -> Iterator[Listing]:
        """Yield a list for each of any number of users, holding few of their histories at a time."""
        for start in range(0, len(user_ids), USERS_AT_ONCE):
            yield from self.recommend(profiles_of(user_ids[start : start + USERS_AT_ONCE]), options)

    def prepare(self, profile: Profile, options: RecommendOptions) -> Prepared:
        if options.model == "kg-lstm-usercf" and self.bundle:
            _ = self.predictor  # says why, if training skipped it
        include_seen = options.model == "again" or options.include_seen
        hidden, model = self._hidden(profile.events, include_seen, options.at), self.models.get(options.model)
        profile = self._counted(profile)
        if options.basket:
            basket = np.setdiff1d(self.catalogue.existing_rows(options.basket), UNKNOWN)
            hidden = np.concatenate([hidden, *map(self.pages.variants_of, basket.tolist())], dtype=np.int32)
            if self._related and self._related.places(basket):
                return Prepared(profile, options, hidden, None, None, basket=basket)
        while model:
            if request := model.request(profile, hidden):
                request = request._replace(at=self._moment(profile) if options.at is None else options.at)
                return Prepared(
                    profile, options, hidden, model, Query(request, options.explain), self._version
                )
            model = model.fallback
        return Prepared(profile, options, hidden, None, None)

    def page(self, request: Prepared, pool: Pool | None) -> Listing:
        model, query, options = request.model, request.query, request.options
        left_out, rising = request.hidden, NOTHING
        if options.model == "trending":  # first, since it may add rows to the catalogue
            rising = self._trends.rising(self._clock() if options.at is None else options.at)
        if options.model == "again":
            left_out = self._all_but(self.reasons.citable(request.profile).items, left_out)
        if options.q and not options.q.isspace():
            left_out = self._all_but(np.array(matching(self.catalogue, options.q), np.int32), left_out)
        if request.basket is not None and self._related:
            return self._related.together(request.basket, request.profile, options, left_out)
        if len(rising.rows):
            return self._trending(rising, options, left_out)
        if model is None or query is None or pool is None:
            return self._popular(options, left_out)
        items = self.pages.page(model.head(query, pool), partial(model.scores, query), options, left_out)
        return Listing(items, "personalized")

    def citations(self, request: Prepared, page: Listing) -> Citations | None:
        """The costly part of `explained`. Other threads may ask while the catalogue's own waits for them."""
        rows = page.items.rows
        if request.model and request.query and (influence := request.model.influence(request.query, rows)):
            return self.reasons.citations(request.profile, influence, rows)
        return None

    def explained(self, request: Prepared, page: Listing, citations: Citations | None) -> Listing:
        rows, profile = page.items.rows, request.profile
        if citations:
            return page._replace(reasons=self.reasons.from_history(profile, citations, rows))
        if isinstance(request.model, ByRatingModel):
            ratings = request.model.predictor.predict([(profile, rows)]).ratings.tolist()
            return page._replace(reasons=list(map(self.reasons.from_rating, rows.tolist(), ratings)))
        return page

    def similar_items(self, item_id: str, profile: Profile, options: SimilarOptions) -> Listing:
        anchor = self.catalogue.row_of(item_id)
        hidden, anchors = self._hidden(profile.events, options.include_seen), np.array([anchor])
        left_out = np.concatenate([hidden, self.pages.variants_of(anchor)])
        if not (self._related and self._related.places(anchors)):
            return self._popular(options, left_out)
        listed = self._related.together if options.kind == "together" else self._related.alike
        return listed(anchors, self._counted(profile), options, left_out)

    def audience_target(self, item_id: str) -> Target:
        row = self.catalogue.row_of(item_id)
        alike = self.similarity.nearest(np.array([row])).rows if self.similarity else NOTHING.rows
        return Target(row, alike[self.catalogue.popularity[alike] > 0][:STAND_INS])

    def audiences(self, population: Population) -> Audiences:
        """Any thread may call it."""
        return Audiences(population, self.feedback, self.scale, self._hidden)

    def similar_users(self, profile: Profile, count: int, model: str) -> list[tuple[str, float]]:
        """Ids and cosines, as of training: some may have been deleted since. Any thread may call it."""
        if model == "kg-lstm-usercf":
            return self.predictor.users_like(profile, count)
        return self.similarity.users_like(self._counted(profile), count) if self.similarity else []

    def interests(self, profile: Profile, count: int, attribute: str | None) -> list[Interest]:
        preferences = Preferences.of_one(self.feedback.counted(profile.events), self.feedback, self.scale)
        return interests_of(preferences, self.content, count, attribute)

    def surroundings(self, row: int, arms: Sequence[Arm]) -> Surroundings:
        return Surroundings(self.catalogue, self.content, self.pages.fields, row, arms)

    def sources_of(self, profile: Profile, row: int) -> list[int]:
        """Return the rows that a user did not dislike, those that add most to the item's score first."""
        request, amounts = self.prepare(profile, RecommendOptions()), {}
        if (
            request.model
            and request.query
            and (found := request.model.influence(request.query, np.array([row])))
        ):
            amounts = dict(zip(found.history.tolist(), found.amounts[0].tolist(), strict=True))
        sources = [
            source for source in self.reasons.citable(request.profile).items[::-1].tolist() if source != row
        ]
        return sorted(sources, key=lambda source: -amounts.get(source, 0))[:MOST_SOURCES]

    def _counted(self, profile: Profile) -> Profile:
        events = self.feedback.counted(profile.events)
        return profile if events is profile.events else Profile(events, profile.attributes, profile.user_id)

    def _all_but(self, wanted: Ints, left_out: Ints) -> Ints:
        return np.delete(np.arange(len(self.catalogue)), np.setdiff1d(wanted, left_out))

    def _hidden(self, events: Events, include_seen: bool | None, at: float | None = None) -> Ints:
        if include_seen:
            return self.feedback.rejected(events)
        kinds = self.repeated_kinds if include_seen is None else ()
        return self.feedback.hidden(events, time.time() if at is None else at, kinds)

    def _clock(self) -> float:
        """Return the time of anyone's latest event, so that an old log is served as of its end.

        It moves in whole hours, which keeps a list in the cache.
        """
        return max(self._trained_until, self._latest_event()) // HOUR * HOUR

    def _moment(self, profile: Profile) -> float:
        """Return the clock's time, but none before the user's own events."""
        moment, times = self._clock(), profile.events.timestamps
        return times.item(-1) if len(times) and times.item(-1) > moment else moment

    def _popular(self, options: ListOptions, left_out: Ints) -> Listing:
        catalogue = self.catalogue
        rows = catalogue.most_popular
        head = best(Scored(rows, catalogue.popularity[rows]), len(rows), catalogue.id_order)
        items = self.pages.page(head, lambda rows: NOTHING, options, left_out)
        reasons = list(map(self.reasons.from_popularity, items.rows.tolist())) if options.explain else None
        return Listing(items, "popular", reasons)

    def _trending(self, rising: Scored, options: ListOptions, left_out: Ints) -> Listing:
        items, reasons = self.pages.page(rising, lambda rows: NOTHING, options, left_out), None
        if options.explain:
            reasons = [
                self.reasons.from_trend() if row in rising.rows else self.reasons.from_popularity(row)
                for row in items.rows.tolist()
            ]
        return Listing(items, "trending", reasons)

    def _likeness(self, rows: Ints) -> Floats:
        """How alike items are, for diversity: by vectors or by attributes, whichever says more."""
        alike = self.content.attribute_cosines(rows)
        if self.similarity:
            directions = self.similarity.directions(rows)
            return np.maximum(alike, directions @ directions.T)
        return alike
