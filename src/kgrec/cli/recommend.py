import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kgrec.errors import InvalidInput
from kgrec.schema.options import ModelName, RecommendOptions
from kgrec.schema.records import GUEST, User
from kgrec.wording import counted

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

if TYPE_CHECKING:
    from kgrec.live.state import Live
    from kgrec.ranking.lists.model import Listing


def recommend(
    user: Annotated[list[str] | None, typer.Option(metavar="ID", help="A user; repeatable.")] = None,
    users: Annotated[Path | None, typer.Option(metavar="IDS.csv", help="A file of user ids.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every stored user but one-order guests.")] = False,
    k: Count = 10,
    offset: Offset = 0,
    model: Annotated[ModelName, typer.Option(help="auto is the best pipeline.")] = "auto",
    basket: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="List what goes with this item; repeatable.")
    ] = None,
    q: Annotated[
        str | None, typer.Option("-q", "--q", metavar="WORDS", help="Only titles with these.")
    ] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="The moment. Default: now.")] = None,
    include_seen: IncludeSeen = None,
    condition: Condition = None,
    among: Annotated[Path | None, typer.Option(metavar="IDS.csv", help="Rank only these items.")] = None,
    explain: Explain = False,
    fields: Fields = None,
    out: Out = None,
) -> None:
    """List the best items for some users or all of them.

    A basket, a search, and popular or trending items need no user. A terminal gets a table; anything else
    gets CSV: user_id,item_id,rank,score.
    """
    named = [bool(user), bool(users), everyone].count(True)
    if named > 1 or not (named or basket or q or model in ("popular", "trending")):
        raise InvalidInput("Give one of --user, --users and --all.")
    rules = {"filter": condition, "include_seen": include_seen, "explain": explain, "fields": fields}
    options = checked(RecommendOptions, k=k, offset=offset, model=model, basket=basket, q=q, at=at, **rules)
    user_ids = [checked(User, user_id=user_id).user_id for user_id in user or []]
    live = open_live()
    if among or users:
        from kgrec.files.ids import read_id_columns
    if among:  # a file may hold more ids than a request may
        options = options.model_copy(update={"candidates": read_id_columns(among, ["item_id"])[0]})
    if users:
        user_ids = read_id_columns(users, ["user_id"])[0]
    if everyone:
        user_ids = [user_id for user_id in live.user_ids() if not user_id.startswith(GUEST)]

    from kgrec.data.history import NO_EVENTS, Profile

    # This also fails on a bad option before there is any output.
    (first,) = live.recommender.recommend(
        live.load_profiles(user_ids[:1]) or [Profile(NO_EVENTS, {})], options
    )
    listings = _listings(live, list(dict.fromkeys(user_ids)), options) if named else [(None, first)]
    write_lists(live, ("user_id", "item_id"), listings, options, out)


def _listings(
    live: Live, user_ids: Sequence[str], options: RecommendOptions
) -> Iterator[tuple[str, Listing]]:
    by_popularity, listings = 0, live.recommender.recommend_each(user_ids, live.load_profiles, options)
    for user_id, listing in zip(user_ids, listings, strict=True):
        by_popularity += listing.source == "popular"
        yield user_id, listing
    if by_popularity and options.model != "popular":
        why = "there is no model yet"
        if options.model in live.recommender.models:
            why = "the model knows nothing of them"
        elif options.model == "trending":
            why = "nothing is rising"
        print(
            f"{by_popularity} of {counted(len(user_ids), 'user')} got popular items, because {why}.",
            file=sys.stderr,
        )
