"""Takes a request for a list through the steps to its reply."""

from collections.abc import Sequence
from typing import Any

from kgrec.data.history import Profile
from kgrec.ranking.lists.model import Listing
from kgrec.schema.options import ListOptions, RecommendOptions
from kgrec.schema.replies import ListReply
from kgrec.service import metrics

from .follower import View
from .runtime import Runtime


async def recommend(
    runtime: Runtime,
    view: View,
    profile: Profile,
    options: RecommendOptions,
    stale: bool,
    also_exclude: Sequence[str] = (),
) -> ListReply:
    recommender = view.recommender
    if also_exclude:
        options = options.model_copy(update={"exclude": [*options.exclude, *also_exclude]})
    request = recommender.prepare(profile, options)
    pool = await runtime.pools.get(request) if request.query else None
    listing = recommender.page(request, pool)
    if options.explain and pool:
        citations = await runtime.citations.submit((recommender, request, listing))
        listing = recommender.explained(request, listing, citations)
    return {"user_id": profile.user_id, **reply_of(view, listing, options, stale)}


def reply_of(view: View, listing: Listing, options: ListOptions, stale: bool) -> ListReply:
    catalogue, rows = view.live.catalogue, listing.items.rows.tolist()
    items: list[Any] = [
        {"item_id": catalogue.ids[row], "title": catalogue.title(row), "score": score}
        for row, score in zip(rows, listing.items.rounded_scores(), strict=True)
    ]
    for item, reasons in zip(items, listing.reasons or (), strict=False):
        item["reasons"] = reasons
    for item, row in zip(items, rows if options.fields else (), strict=False):
        item.update(view.recommender.pages.details(row, options.fields))
    metrics.lists_from(listing.source).inc()
    reply: ListReply = {"model_version": view.live.version, "source": listing.source, "items": items}
    if stale:
        metrics.STALE.inc()
        reply["stale"] = True
    return reply
