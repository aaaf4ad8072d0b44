import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kgrec.errors import InvalidInput, first_problem
from kgrec.schema.options import ModelName
from kgrec.startup import heavy_imports
from kgrec.wording import counted

if TYPE_CHECKING:
    from kgrec.live.state import Live
    from kgrec.schema.options import RecommendOptions

Row = tuple[str, str, int, float]


def recommend(
    user: Annotated[list[str] | None, typer.Option(metavar="ID", help="A user; repeatable.")] = None,
    users: Annotated[Path | None, typer.Option(metavar="IDS.csv", help="A file of user ids.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every stored user.")] = False,
    k: Annotated[int, typer.Option("-k", "--k", help="Items for each user.")] = 10,
    model: Annotated[ModelName, typer.Option(help="auto is the best pipeline.")] = "auto",
    condition: Annotated[str | None, typer.Option("--filter", help="Such as 'year >= 1990'.")] = None,
    among: Annotated[Path | None, typer.Option(metavar="IDS.csv", help="Rank only these items.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")] = None,
) -> None:
    """List the best items for some users or all of them.

    A terminal gets a table; anything else gets CSV: user_id,item_id,rank,score.
    """
    if [bool(user), bool(users), everyone].count(True) != 1:
        raise InvalidInput("Give one of --user, --users and --all.")

    # BLAS's idle threads would spin on the cores that the kernels need. This must precede NumPy's import.
    os.environ.update({"OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive"} | os.environ)
    with heavy_imports():
        from pydantic import ValidationError

        from kgrec.files.writing import write_csv
        from kgrec.live.state import Live
        from kgrec.schema.options import RecommendOptions
        from kgrec.schema.records import User
        from kgrec.settings import load_settings
        from kgrec.store.database import Database
        from kgrec.store.user_ids import every_user_id

    try:
        options = RecommendOptions(k=k, model=model, filter=condition)
        user_ids = [User(user_id=user_id).user_id for user_id in user or []]
    except ValidationError as error:
        raise InvalidInput(first_problem(error)) from None
    if among or users:
        from kgrec.files.ids import read_id_columns
    if among:  # a file may hold more ids than a request may
        options = options.model_copy(update={"candidates": read_id_columns(among, ["item_id"])[0]})
    if users:
        user_ids = read_id_columns(users, ["user_id"])[0]
    settings = load_settings()
    database = Database.open(settings)
    user_ids = every_user_id(database) if everyone else list(dict.fromkeys(user_ids))
    live = Live.open(database, settings)
    live.recommender.recommend(live.load_profiles(user_ids[:1]), options)  # fail before any output
    rows = _rows(live, user_ids, options)
    if out is None and sys.stdout.isatty():
        _print_table(live, rows)
    else:
        write_csv(out, ["user_id", "item_id", "rank", "score"], rows)


def _rows(live: Live, user_ids: Sequence[str], options: RecommendOptions) -> Iterator[Row]:
    item_ids, by_popularity = live.catalogue.ids, 0
    listings = live.recommender.recommend_each(user_ids, live.load_profiles, options)
    for user_id, listing in zip(user_ids, listings, strict=True):
        by_popularity += listing.source == "popular"
        ranked = zip(listing.items.rows.tolist(), listing.items.rounded_scores(), strict=True)
        yield from ((user_id, item_ids[row], rank, score) for rank, (row, score) in enumerate(ranked, 1))
    if by_popularity and options.model != "popular":
        why = (
            "the model knows nothing of them"
            if options.model in live.recommender.models
            else "there is no model yet"
        )
        print(
            f"{by_popularity} of {counted(len(user_ids), 'user')} got popular items, because {why}.",
            file=sys.stderr,
        )


def _print_table(live: Live, rows: Iterable[Row]) -> None:
    from rich.console import Console
    from rich.table import Table

    from kgrec.schema.records import CONTROL_CHARACTER

    catalogue, table = live.catalogue, Table("user", "rank", "item", "title", "score", box=None)
    for user_id, item_id, rank, score in rows:
        title = CONTROL_CHARACTER.sub(" ", catalogue.title(catalogue.rows([item_id])[0]) or "")
        table.add_row(user_id, str(rank), item_id, title, f"{score:.3f}")
    Console(markup=False, emoji=False, highlight=False).print(table)
