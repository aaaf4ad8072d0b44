"""A user's strongest attribute values, for rows such as "More by this director"."""

import heapq
from collections import Counter, defaultdict

import numpy as np

from kgrec.ranking.content import Content, Link
from kgrec.ranking.preferences import Preferences
from kgrec.rules.syntax import quoted
from kgrec.schema.replies import Interest

LATEST_ITEMS = 300


def interests_of(
    preferences: Preferences, content: Content, count: int, attribute: str | None
) -> list[Interest]:
    """score = Σ weight × √IDF, so that a favourite director can outweigh a common genre."""
    weights = np.where(preferences.verdicts > 0, preferences.weights, preferences.verdicts)[-LATEST_ITEMS:]
    links: dict[str, Link] = {}
    sums: defaultdict[str, float] = defaultdict(float)
    liked: list[str] = []
    for row, weight in zip(preferences.items[-LATEST_ITEMS:].tolist(), weights.tolist(), strict=True):
        links |= (own := content.attribute_links(row))
        liked += own if weight > 0 else ()
        for key in own:
            sums[key] += weight
    items = Counter(liked)
    strongest = heapq.nsmallest(
        count,
        (
            (-sums[key] * link.rarity**0.5, link.relation, link.entity, items[key])
            for key, link in links.items()
            if sums[key] * link.rarity > 0
            and link.relation not in content.scheme.edges
            and attribute in (None, link.relation)
        ),
    )
    return [
        Interest(
            attribute=name,
            value=value,
            score=round(-score, 4),
            items=number,
            filter=f"{quoted(name)} = {quoted(value)}",
        )
        for score, name, value, number in strongest
    ]
