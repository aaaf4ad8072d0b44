from typing import Annotated

import typer

from kgrec.schema.options import AudienceOptions

from .lists import Count, IncludeSeen, Offset, Out, checked, open_live, write_rows


def audience(
    item: Annotated[str, typer.Argument(metavar="ITEM", help="An item's id.")],
    k: Count = 10,
    offset: Offset = 0,
    include_seen: IncludeSeen = None,
    out: Out = None,
) -> None:
    """List the users who are likeliest to take an item.

    A terminal gets a table; anything else gets CSV: item_id,user_id,rank,score.
    """
    options, live = checked(AudienceOptions, k=k, offset=offset, include_seen=include_seen), open_live()
    target = live.recommender.audience_target(item)
    users = live.recommender.audiences(live.population()).of(target, options)
    rows = ((item, user["user_id"], rank, user["score"]) for rank, user in enumerate(users, offset + 1))
    write_rows(["item_id", "user_id", "rank", "score"], rows, out)
