"""A user's strongest attribute values, for rows such as "More by this director"."""

from collections import Counter

import numpy as np

from ..replies import Interest
from ..rules.syntax import quoted
from .auto.opinions import Opinions
from .content import Content, Link

LATEST_ITEMS = 300


def interests_of(opinions: Opinions, content: Content, count: int, attribute: str | None) -> list[Interest]:
    """score = Σ weight × √IDF, so that a favourite director can outweigh a common genre."""
    scores: dict[Link, float] = {}
    liked: Counter[Link] = Counter()
    weights = np.where((verdicts := opinions.verdicts()) > 0, opinions.weights, verdicts)
    for row, weight in zip(
        *(column[-LATEST_ITEMS:].tolist() for column in (opinions.items, weights)), strict=True
    ):
        for link in content.attribute_links(row).values():
            if link.relation not in content.scheme.edges and attribute in (None, link.relation):
                scores[link] = scores.get(link, 0) + weight * link.rarity**0.5
                liked[link] += weight > 0
    strongest = sorted(
        (link for link in scores if scores[link] > 0), key=lambda link: (-scores[link], link[:2])
    )
    return [
        Interest(
            attribute=link.relation,
            value=link.entity,
            score=round(scores[link], 4),
            items=liked[link],
            filter=f"{quoted(link.relation)} = {quoted(link.entity)}",
        )
        for link in strongest[:count]
    ]
