from datetime import UTC, datetime
from typing import Annotated

import typer

from kgrec.errors import InvalidInput
from kgrec.files.options import ImportOptions
from kgrec.wording import first_few
lazy from kgrec.files.importing import import_paths, undo_import
lazy from kgrec.files.remote.fetching import fetched
lazy from kgrec.settings import load_settings
lazy from kgrec.store.database import Database
lazy from kgrec.store.imports.known import past_imports

from . import import_options as shared
from .progress import progress_bars


def import_files(
    context: typer.Context,
    sources: Annotated[list[str] | None, typer.Argument(metavar="SOURCE...", help=shared.SOURCES)] = None,
    query: shared.Query = None,
    kind: shared.Kinds = None,
    column: shared.Columns = None,
    ignore: shared.Ignore = None,
    header: shared.Header = "",
    encoding: shared.Encoding = None,
    decimal: shared.Decimal = None,
    time_format: shared.TimeFormat = None,
    skip_bad_rows: shared.SkipBadRows = False,
    replace: shared.Replace = False,
    allow_shrink: Annotated[
        bool, typer.Option("--allow-shrink", help="Let --replace retire much of the catalogue.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the mapping, a sample and the counts, and store nothing.")
    ] = False,
    undo: Annotated[int | None, typer.Option(metavar="ID", help="Take an earlier import back.")] = None,
    show_list: Annotated[bool, typer.Option("--list", help="Show earlier imports and their ids.")] = False,
) -> None:
    """Import interactions, items, users and triples: all of the files or, on any fault, nothing.

    Reads CSV, TSV, JSON, JSON Lines, XML, Parquet, xlsx, N-Triples, MovieLens and RecBole's atomic files,
    also as shops and analytics tools export them. Importing a file twice changes nothing.
    """
    if bool(sources) + (undo is not None) + show_list != 1:
        raise InvalidInput("Give files to import, or --undo ID, or --list.")
    options = shared.checked_options(context.params)
    if not sources and (query or options != ImportOptions()):
        option = "--dry-run" if dry_run else "That option"
        raise InvalidInput(f"{option} goes only with files to import.")
    settings = load_settings()
    database = Database.open(settings)
    if show_list:
        print(_past_imports(database))
        return
    with progress_bars() as report:
        if undo is None:
            with fetched(settings, sources or [], query) as found:
                result = str(import_paths(database, settings, found.paths, options, report))
        else:
            result = undo_import(database, undo, report)
    print(result)


def _past_imports(database: Database) -> str:
    lines = [
        f"{past.id:>4}  {datetime.fromtimestamp(past.created_at, UTC):%Y-%m-%d %H:%M} UTC  "
        f"{past.state:<8}  {first_few(past.files, 5)}"
        for past in past_imports(database)
    ]
    return "\n".join(lines) or "There are no imports."
