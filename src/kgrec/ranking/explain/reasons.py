"""Why an item is listed, in words that a site can show as they are."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from kgrec.data.catalogue import Catalogue
from kgrec.data.feedback import PURCHASE, Feedback
from kgrec.data.history import Events, Profile
from kgrec.data.scale import Scale
from kgrec.kernels.arrays import Floats, Ints
from kgrec.kernels.compiling import kernel
from kgrec.kernels.hash_tables import ANY_ROW, claimed, slot_of, table
from kgrec.ranking.content import Content, Link
from kgrec.ranking.lists.model import Influence
from kgrec.ranking.preferences import Preferences
from kgrec.schema.event_types import DAY
from kgrec.schema.replies import Reason

OPAQUE_ID = re.compile(r"[mg]\.[0-9a-z_]+|[A-Za-z]?\d+|[0-9a-f-]{16,}|_:.*|true|false")
LEAST_RARITY = 0.5  # a fact that most items have explains nothing
LIKED_FROM = float(np.float32(0.7))  # on a rating scale from 0 to 1
POPULAR_SHARE = 0.05
FEWEST_GAPS = 2  # between the days on which a user had an item, for that to be a habit


class Citable(NamedTuple):
    items: Ints
    places: Floats  # on the rating scale


class Citations(NamedTuple):
    citable: Citable
    strongest: Ints  # for each listed item, a position among those, or −1


class Reasons:
    def __init__(
        self, catalogue: Catalogue, feedback: Feedback, content: Content, scale: Scale | None
    ) -> None:
        self._catalogue, self._feedback, self._content, self._scale = (
            catalogue,
            feedback,
            content,
            scale,
        )
        popularity = self._catalogue.popularity
        self._popular_from = max(
            float(np.quantile(popularity, 1 - POPULAR_SHARE)) if len(popularity) else 0, 2
        )

    def citable(self, profile: Profile) -> Citable:
        """The items of a history that still exist, and that the user did not dislike."""
        found = Preferences.of_one(profile.events, self._feedback, self._scale)
        kept = (found.verdicts > 0) & self._catalogue.exists.take(found.items)
        return Citable(found.items.compress(kept), found.places.compress(kept))

    def citations(self, profile: Profile, influence: Influence, rows: Ints) -> Citations:
        citable = self.citable(profile)
        history, amounts = influence
        if len(history) == len(citable.items) == 1 and not profile.attributes:
            amounts = np.ones_like(amounts)  # there is nothing else that the list could come from
        return Citations(citable, _strongest(history, amounts, citable.items, rows.astype(np.int32)))

    def from_history(self, profile: Profile, citations: Citations, rows: Ints) -> list[list[Reason]]:
        """Cites the history item that adds most to each score, unless the user disliked it."""
        citable, likes, listed = citations.citable, self._feedback.likes(profile.events), []
        had, bought = set(citable.items.tolist()), set(self._purchases(profile.events).items.tolist())
        for row, at in zip(rows.tolist(), citations.strongest.tolist(), strict=True):
            if row in had:
                listed.append(self._with_popularity([self._as_before(profile.events, row)], row))
                continue
            if at < 0:  # a history of items newer than the model acts through their facts
                at = self._latest_sharing(citable.items, row)
            reasons = []
            if at >= 0:
                source = citable.items.item(at)
                is_liked = citable.places.item(at) >= LIKED_FROM or source in likes
                verb = "liked" if is_liked else "bought" if source in bought else "showed interest in"
                reasons.append(self._citing(f"You {verb}", source, row))
            elif not len(citable.items) and profile.attributes:
                reasons.append(Reason(text="Suits people with a profile like yours"))
            listed.append(self._with_popularity(reasons, row))
        return listed

    def from_item(self, anchor: int, row: int, together: bool) -> list[Reason]:
        if together:
            return [
                Reason(
                    text=f"Ordered together with {self._name(anchor)}", item_id=self._catalogue.ids[anchor]
                )
            ]
        return [self._citing("Similar to", anchor, row)]

    def from_rating(self, row: int, rating: float) -> list[Reason]:
        return self._with_popularity([Reason(text=f"We expect you to rate it {rating:.1f}")], row)

    def from_trend(self) -> list[Reason]:
        return [Reason(text="Chosen more than usual lately")]

    def from_popularity(self, row: int) -> list[Reason]:
        return self._with_popularity([], row)

    def _as_before(self, events: Events, row: int) -> Reason:
        own = events[events.items == row]
        bought = self._purchases(own)
        chosen = bought or own[self._feedback.weights.take(own.types) >= 1]
        gaps = np.diff(np.unique(chosen.timestamps[np.isfinite(chosen.timestamps)] // DAY))
        if len(gaps) >= FEWEST_GAPS:
            text = f"You {'buy' if bought else 'choose'} this about every {_period(float(np.median(gaps)))}"
        else:
            text = f"You {'bought' if bought else 'chose' if chosen else 'showed interest in'} this before"
        return Reason(text=text, item_id=self._catalogue.ids[row])

    def _purchases(self, events: Events) -> Events:
        """An event with no type may be a click as well as a purchase, so it is never worded as one."""
        return events[(events.types != 0) & (self._feedback.kinds.take(events.types) == PURCHASE)]

    def _with_popularity(self, reasons: list[Reason], row: int) -> list[Reason]:
        if self._catalogue.popularity.item(row) >= self._popular_from:
            return [*reasons, Reason(text="Popular right now")]
        is_chosen = self._catalogue.popularity.item(row) > 0
        return reasons or [Reason(text="Chosen by other people" if is_chosen else "Yet to be discovered")]

    def _latest_sharing(self, items: Ints, row: int) -> int:
        for at in range(len(items))[::-1][:20]:
            if items[at] != row and self._shared(items.item(at), row):
                return at
        return -1

    def _citing(self, opening: str, source: int, row: int) -> Reason:
        reason = Reason(text=f"{opening} {self._name(source)}", item_id=self._catalogue.ids[source])
        if link := self._shared(source, row):
            name = link.entity if link.is_attribute else self._entity_name(link.entity)
            reason["text"] += _clause(link.relation, name, link.is_attribute)
            reason["relation"], reason["entity"] = link.relation, link.entity
        return reason

    def _shared(self, first: int, second: int) -> Link | None:
        """The rarest readable fact of both items. Attributes go first: their names are the team's own."""
        for links_of in (self._content.attribute_links, self._content.triple_links):
            ours, theirs = links_of(first), links_of(second)
            for key in filter(theirs.__contains__, ours):
                if (link := ours[key]).rarity < LEAST_RARITY:
                    break
                if link.relation == theirs[key].relation and self._is_readable(link):
                    return link
        return None

    def _is_readable(self, link: Link) -> bool:
        if link.is_attribute:
            return link.relation not in self._content.scheme.edges and link.entity not in ("true", "false")
        return not is_opaque(self._entity_name(link.entity))

    def _name(self, row: int) -> str:
        return self._catalogue.title(row) or f"item {self._catalogue.ids[row]}"

    def _entity_name(self, entity: str) -> str:
        row = self._catalogue.find(entity)
        return (row is not None and self._catalogue.title(row)) or words_of(entity)


@kernel()
def _strongest(history: Ints, amounts: Floats, citable: Ints, rows: Ints) -> Ints:
    """For each row, the position of the citable item that adds most to it, or −1."""
    keys, sources = table(ANY_ROW, len(citable)), np.full(len(rows), -1, np.int32)
    positions, most = np.full(len(keys), -1, np.int32), np.zeros(len(rows), np.float32)
    for position, item in enumerate(citable):
        positions[claimed(keys, item, ANY_ROW)] = position
    for at, item in enumerate(history):
        place = positions[slot_of(keys, item, ANY_ROW)]
        for t in range(len(rows) if place >= 0 else 0):
            if amounts[t, at] > most[t] and item != rows[t]:
                most[t], sources[t] = amounts[t, at], place
    return sources


def _period(days: float) -> str:
    """Return `day`, `3 weeks` or the like."""
    unit, length = ("month", 30.4) if days >= 56 else ("week", 7) if days >= 12 or days == 7 else ("day", 1)
    return unit if (number := round(days / length)) == 1 else f"{number} {unit}s"


def words_of(name: str) -> str:
    """`http://dbpedia.org/resource/Bill_Paxton` is `Bill Paxton`."""
    if "://" in name:
        name = unquote(re.split("[/#]", name.rstrip("/"))[-1])
    return name.replace("_", " ")


def is_opaque(label: str) -> bool:
    return bool(OPAQUE_ID.fullmatch(label.replace(" ", "_")))


@lru_cache(10_000)
def _clause(relation: str, name: str, is_attribute: bool) -> str:
    relation = words_of(relation.rpartition(".")[2] or relation)
    if is_attribute:
        return f", which shares the {_singular(relation)} {name}"
    return f", which is also linked to {name} ({relation})"


def _singular(noun: str) -> str:
    if noun.endswith("ies") and not noun.endswith(("series", "species", "movies")):
        return noun[:-3] + "y"
    return noun if noun.endswith(("ss", "us", "is", "series", "species")) else noun.removesuffix("s")
