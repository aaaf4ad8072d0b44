import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from kgrec.errors import InvalidInput
lazy from kgrec.files.remote import fetching
lazy from kgrec.files.remote.location import Location, is_url
lazy from kgrec.files.summary import Outcome
lazy from kgrec.files.syncing import NOTHING_NEW, run_source
lazy from kgrec.settings import load_settings
lazy from kgrec.store import sources as stored
lazy from kgrec.store.database import Database

from . import import_options as shared
from .progress import progress_bars

UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}

sources = typer.Typer(help="Imports that the worker repeats.", no_args_is_help=True, rich_markup_mode=None)


@sources.command()
def add(
    context: typer.Context,
    name: str,
    locations: Annotated[list[str], typer.Argument(metavar="SOURCE...", help=shared.SOURCES)],
    every: Annotated[str, typer.Option(help="Such as 90s, 15m, 6h or 1d.")] = "1h",
    query: shared.Query = None,
    cursor: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="The query's column that grows. Default: updated_at, a log's id or its time.",
        ),
    ] = None,
    kind: shared.Kinds = None,
    column: shared.Columns = None,
    ignore: shared.Ignore = None,
    header: shared.Header = "",
    encoding: shared.Encoding = None,
    decimal: shared.Decimal = None,
    time_format: shared.TimeFormat = None,
    skip_bad_rows: shared.SkipBadRows = False,
    replace: shared.Replace = False,
) -> None:
    """Declare a source. In a URL, ${NAME} is read from the environment at each run, and never stored."""
    if not (period := re.fullmatch(r"([1-9]\d{0,5})([dhms])", every)):
        raise InvalidInput(f"--every takes a time such as 90s, 15m, 6h or 1d, not {every!r}.")
    if cursor and (replace or not query):
        raise InvalidInput(
            "--cursor has no effect without --query, or with --replace, which reads everything."
        )
    locations = list(map(_absolute, locations))
    fetching.check(parsed := list(map(Location, locations)), query)
    options = shared.checked_options(context.params).model_dump(mode="json", exclude_defaults=True)
    shown, seconds = " ".join(map(str, parsed)), int(period[1]) * UNITS[period[2]]
    stored.add(
        Database.open(load_settings()), stored.Source(name, locations, shown, query, cursor, options, seconds)
    )
    print(f"A worker imports {name} every {every}. To try it now: kgrec sources run {name}")


@sources.command("list")
def list_sources() -> None:
    """Show each source, and how its last run went."""
    print("\n".join(map(_described, stored.every(Database.open(load_settings())))) or "There are no sources.")


@sources.command()
def run(
    name: str,
    full: Annotated[bool, typer.Option("--full", help="Import everything, not only what is new.")] = False,
) -> None:
    """Run a source now, in this process."""
    settings = load_settings()
    with progress_bars() as report:
        summary = run_source(Database.open(settings), settings, name, report, full)
    print(summary or NOTHING_NEW)


@sources.command()
def remove(name: str) -> None:
    """Stop repeating a source. What it imported stays."""
    stored.remove(Database.open(load_settings()), name)
    print(f"The source {name} is removed. What it imported stays.")


def _absolute(location: str) -> str:
    """The worker runs in another folder."""
    if relative := re.fullmatch(r"sqlite:///([^/$].*)", location):
        return f"sqlite:///{Path(relative[1]).absolute()}"
    return location if is_url(location) else str(Path(location).absolute())


def _described(source: stored.Source) -> str:
    unit = next(unit for unit, seconds in UNITS.items() if source.every_seconds % seconds == 0)
    lines = [f"{source.name}  every {source.every_seconds // UNITS[unit]:.0f}{unit}  {source.shown}"]
    if source.cursor and source.cursor["value"] is not None:
        lines.append(f"read up to {source.cursor['column']} {source.cursor['value']}")
    if source.state == "new":
        lines.append("not run yet")
    elif source.state == "started":
        lines.append(f"started {_when(source.started_at)}, not finished")
    elif source.error:
        lines += [
            f"failed {_when(source.finished_at)}: {source.error}",
            f"last success: {_when(source.succeeded_at)}",
        ]
    else:
        counts = "; ".join(f"{kind}: {Outcome(**outcome)}" for kind, outcome in source.outcomes.items())
        result = f"import {source.import_id}; {counts}" if source.import_id else "nothing new"
        lines.append(f"succeeded {_when(source.finished_at)}: {result}")
    return "\n  ".join(lines)


def _when(moment: float | None) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC" if moment else "never"
