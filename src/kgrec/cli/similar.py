from typing import Annotated

import typer

from kgrec.schema.options import SimilarKind, SimilarOptions

from .lists import (
    Condition,
    Count,
    Explain,
    Fields,
    IncludeSeen,
    Offset,
    Out,
    checked,
    open_live,
    write_lists,
)


def similar(
    items: Annotated[list[str], typer.Argument(metavar="ITEM...", help="Item ids.")],
    kind: Annotated[SimilarKind, typer.Option(help="together is what completes an order.")] = "alike",
    user: Annotated[str | None, typer.Option(metavar="ID", help="Personalises the lists.")] = None,
    k: Count = 10,
    offset: Offset = 0,
    include_seen: IncludeSeen = None,
    condition: Condition = None,
    explain: Explain = False,
    fields: Fields = None,
    out: Out = None,
) -> None:
    """List the items that are like an item, or are ordered with it.

    A terminal gets a table; anything else gets CSV: item_id,similar_id,rank,score.
    """
    rules = {"filter": condition, "include_seen": include_seen, "explain": explain, "fields": fields}
    options, live = checked(SimilarOptions, k=k, offset=offset, kind=kind, user_id=user, **rules), open_live()

    from kgrec.data.history import NO_EVENTS, Profile

    (profile,) = live.load_profiles([user]) if user else [Profile(NO_EVENTS, {})]
    listings = [(item_id, live.recommender.similar_items(item_id, profile, options)) for item_id in items]
    write_lists(live, ("item_id", "similar_id"), listings, options, out)
