"""Why an item is listed, in words that a site can show as they are."""

import re
from urllib.parse import unquote

import numpy as np

from ..arrays import Floats, Ints
from ..compiling import kernel
from ..history import Profile
from ..live.state import Live
from ..rating.scale import Scale
from ..replies import Reason
from .auto.opinions import Opinions, opinions_of
from .content import Content, Link
from .model import Influence

OPAQUE_ID = re.compile(r"[mg]\.[0-9a-z_]+|[A-Za-z]?\d+|[0-9a-f-]{16,}|_:.*|true|false")
LEAST_RARITY = 0.5  # a fact that most items have explains nothing
LIKED_FROM = 0.7  # on a rating scale from 0 to 1
POPULAR_SHARE = 0.05


class Reasons:
    def __init__(self, live: Live, content: Content, scale: Scale | None) -> None:
        self._catalogue, self._feedback, self._content, self._scale = (
            live.catalogue,
            live.feedback,
            content,
            scale,
        )
        popularity = self._catalogue.popularity
        self._popular_from = max(
            float(np.quantile(popularity, 1 - POPULAR_SHARE)) if len(popularity) else 0, 2
        )

    def citable(self, profile: Profile) -> Opinions:
        """The items of a history that still exist, and that the user did not dislike."""
        opinions = opinions_of(profile.events, self._feedback, self._scale)
        keep = (opinions.verdicts() > 0) & self._catalogue.exists[opinions.items]
        return Opinions(opinions.items[keep], opinions.weights[keep], opinions.places[keep])

    def from_history(self, profile: Profile, influence: Influence | None, rows: Ints) -> list[list[Reason]]:
        """Cites the history item that adds most to each score, unless the user disliked it."""
        citable, sources = self.citable(profile), [-1] * len(rows)
        if influence:
            sources = _strongest(*influence, citable.items, rows, len(self._catalogue)).tolist()
        liked = {
            *citable.items[citable.places >= LIKED_FROM].tolist(),
            *self._feedback.likes(profile.events).tolist(),
        }
        listed = []
        for row, source in zip(rows.tolist(), sources, strict=True):
            if source < 0 and influence:  # a history of items newer than the model acts through their facts
                latest = citable.items[::-1][:20].tolist()
                source = next((item for item in latest if item != row and self._shared(item, row)), -1)
            reasons = []
            if source >= 0:
                reasons.append(
                    self._citing("You liked" if source in liked else "You showed interest in", source, row)
                )
            elif influence and not len(citable.items) and profile.attributes:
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

    def from_popularity(self, row: int) -> list[Reason]:
        return self._with_popularity([], row)

    def _with_popularity(self, reasons: list[Reason], row: int) -> list[Reason]:
        if self._catalogue.popularity[row] >= self._popular_from:
            return [*reasons, Reason(text="Popular right now")]
        state = self._catalogue.states[row]
        return reasons or [
            Reason(text="Chosen by other people" if state and state.events else "Yet to be discovered")
        ]

    def _citing(self, opening: str, source: int, row: int) -> Reason:
        reason = Reason(text=f"{opening} {self._name(source)}", item_id=self._catalogue.ids[source])
        if link := self._shared(source, row):
            relation = words_of(link.relation.rpartition(".")[2] or link.relation)
            if link.is_attribute:
                reason["text"] += f", which shares the {_singular(relation)} {link.entity}"
            else:
                reason["text"] += f", which is also linked to {self._entity_name(link.entity)} ({relation})"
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
def _strongest(history: Ints, amounts: Floats, citable: Ints, rows: Ints, catalogue: int) -> Ints:
    """For each row, the citable item that adds most to it, or −1."""
    is_citable, sources = np.zeros(catalogue, np.bool_), np.full(len(rows), -1, np.int32)
    for item in citable:
        is_citable[item] = True
    for t, row in enumerate(rows):
        most = np.float32(0)
        for at, item in enumerate(history):
            if amounts[t, at] > most and is_citable[item] and item != row:
                most, sources[t] = amounts[t, at], item
    return sources


def words_of(name: str) -> str:
    """`http://dbpedia.org/resource/Bill_Paxton` is `Bill Paxton`."""
    if "://" in name:
        name = unquote(re.split("[/#]", name.rstrip("/"))[-1])
    return name.replace("_", " ")


def is_opaque(label: str) -> bool:
    return bool(OPAQUE_ID.fullmatch(label.replace(" ", "_")))


def _singular(noun: str) -> str:
    if noun.endswith("ies") and not noun.endswith(("series", "species", "movies")):
        return noun[:-3] + "y"
    return noun if noun.endswith(("ss", "us", "is", "series", "species")) else noun.removesuffix("s")
