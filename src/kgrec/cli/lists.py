"""What the commands that list items share: their options, and how they write the lists."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kgrec.errors import InvalidInput, first_problem
from kgrec.startup import heavy_imports

if TYPE_CHECKING:
    from pydantic import BaseModel

    from kgrec.live.state import Live
    from kgrec.ranking.lists.model import Listing
    from kgrec.schema.options import ListOptions

Count = Annotated[int, typer.Option("-k", "--k", help="How many in each list.")]
Offset = Annotated[int, typer.Option(help="How many to skip.")]
Condition = Annotated[str | None, typer.Option("--filter", help="Such as 'year >= 1990'.")]
IncludeSeen = Annotated[
    bool | None,
    typer.Option("--include-seen/--no-include-seen", help="Default: if people come back to items."),
]
Explain = Annotated[bool, typer.Option("--explain", help="Add each item's title and reasons.")]
Fields = Annotated[str | None, typer.Option(metavar="F,G", help="Add the title and these fields; * is all.")]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")]


def checked[M: BaseModel](model: type[M], /, **given: Any) -> M:
    from pydantic import ValidationError

    try:
        return model.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        raise InvalidInput(first_problem(error)) from None


def open_live() -> Live:
    # BLAS's idle threads would spin on the cores that the kernels need. This must precede NumPy's import.
    os.environ.update({"OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive"} | os.environ)
    with heavy_imports():
        from kgrec.live.state import Live
        from kgrec.settings import load_settings
        from kgrec.store.database import Database

    settings = load_settings()
    return Live.open(Database.open(settings), settings)


def write_lists(
    live: Live,
    id_names: tuple[str, str],
    listings: Iterable[tuple[str | None, Listing]],
    options: ListOptions,
    out: Path | None,
) -> None:
    """Write a row for each listed item, after the id of its list's owner."""
    pages, item_ids, header = live.recommender.pages, live.catalogue.ids, [*id_names, "rank", "score"]
    header += ["title"] * bool(options.explain or options.fields or _is_for_a_terminal(out))
    header += ["reasons"] * options.explain
    # The header comes before any list is made, so it has the fields of every item that could be listed.
    listable = live.catalogue.available.nonzero()[0].tolist() if options.fields else []
    present = dict.fromkeys(name for row in listable for name in pages.flat_details(row, options.fields))
    fields = [name for name in present if name not in header]

    @cache
    def cells_of(row: int) -> list[Any]:
        details = pages.flat_details(row, options.fields)
        return [_as_cell(details.get(name)) for name in fields]

    def rows() -> Iterator[list[Any]]:
        for owner, listing in listings:
            ranked = zip(listing.items.rows.tolist(), listing.items.rounded_scores(), strict=True)
            for at, (row, score) in enumerate(ranked):
                cells = [owner, item_ids[row], options.offset + at + 1, score]
                if "title" in header:
                    cells.append(live.catalogue.title(row))
                if options.explain:
                    reasons = listing.reasons[at] if listing.reasons else ()
                    cells.append("; ".join(reason["text"] for reason in reasons))
                yield cells + cells_of(row) if fields else cells

    write_rows(header + fields, rows(), out)


def write_rows(header: Sequence[str], rows: Iterable[Sequence[Any]], out: Path | None) -> None:
    """Give a terminal a table, and anything else CSV."""
    if _is_for_a_terminal(out):
        _print_table(header, rows)
    else:
        from kgrec.files.writing import write_csv

        write_csv(out, header, rows)


def _is_for_a_terminal(out: Path | None) -> bool:
    return out is None and sys.stdout.isatty()


def _as_cell(value: object) -> object:
    if isinstance(value, list) and all(isinstance(entry, str) for entry in value):
        return "|".join(value)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich.console import Console
    from rich.table import Table

    from kgrec.schema.records import CONTROL_CHARACTER

    def shown(name: str, cell: object) -> str:
        text = f"{cell:.3f}" if name == "score" else "" if cell is None else str(cell)
        return CONTROL_CHARACTER.sub(" ", text)

    table = Table(*(shown("", name).removesuffix("_id") for name in header), box=None)
    for row in rows:
        table.add_row(*map(shown, header, row, strict=True))
    Console(markup=False, emoji=False, highlight=False).print(table)
