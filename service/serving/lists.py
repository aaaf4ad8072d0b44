"""Requests for lists, and the steps from one to its reply."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from kgrec.data.history import Profile
from kgrec.ranking.recommender import Listing
from kgrec.schema import limits
from kgrec.schema.options import ListOptions, RecommendOptions
from kgrec.schema.records import Action, Id, Record
from kgrec.schema.replies import ListReply
from kgrec.service import metrics
from kgrec.service.http.inputs import Many

from .follower import View
from .runtime import Runtime


def _as_action(entry: object) -> object:
    return entry if isinstance(entry, dict | Action) else {"item_id": entry}


History = Many[Annotated[Action, BeforeValidator(_as_action, json_schema_input_type=str | int | Action)]]


class ListRequest(RecommendOptions):
    user_id: Id | None = None
    history: History = Field(
        default_factory=list, description="Item ids or events, oldest first. Never stored."
    )


class BatchRequest(Record):
    requests: list[ListRequest] = Field(max_length=limits.LIST_LENGTH, fail_fast=True)
    distinct: bool = Field(default=False, description="Leave out of each list what the earlier ones hold.")

    @model_validator(mode="after")
    def _is_bounded(self) -> BatchRequest:
        if sum(request.k + request.offset for request in self.requests) > limits.BATCH_ITEMS:
            raise ValueError(
                f"the requests' k and offset add up to more than the limit of {limits.BATCH_ITEMS}"
            )
        return self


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
