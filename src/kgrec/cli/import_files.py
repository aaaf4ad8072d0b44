from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from kgrec.errors import InvalidInput, first_problem
from kgrec.files.options import TIME_FORMATS, ImportOptions
lazy from kgrec.files.importing import import_paths, undo_import
lazy from kgrec.settings import load_settings
lazy from kgrec.store.database import Database
lazy from kgrec.store.imports.known import past_imports

from .progress import progress_bars


def import_files(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH...", help="Files, folders, or gzip and zip archives.")
    ] = None,
    kind: Annotated[list[str] | None, typer.Option("--as", metavar="[FILE=]KIND")] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="FIELD=NAME", help="Name a column: user_id=Kunde. Repeatable.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Leave a column out. Repeatable.")
    ] = None,
    header: Annotated[
        str, typer.Option(metavar="NAME,NAME", help="Column names, for files that have none.")
    ] = "",
    encoding: Annotated[str | None, typer.Option(help="Such as cp1252. Default: UTF-8 or UTF-16.")] = None,
    decimal: Annotated[
        str | None, typer.Option(metavar=".|,", help="Default: read from the numbers.")
    ] = None,
    time_format: Annotated[
        str | None, typer.Option(help=f"{', '.join(TIME_FORMATS)}, or a pattern such as %d.%m.%Y.")
    ] = None,
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Write bad rows to a side file, and import the rest.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the mapping, a sample and the counts, and store nothing.")
    ] = False,
    undo: Annotated[int | None, typer.Option(metavar="ID", help="Take an earlier import back.")] = None,
    show_list: Annotated[bool, typer.Option("--list", help="Show earlier imports and their ids.")] = False,
) -> None:
    """Import interactions, items, users and triples: all of the files or, on any fault, nothing.

    Reads CSV, TSV, JSON, JSON Lines, Parquet, xlsx, N-Triples, MovieLens and RecBole's atomic files.
    Importing a file twice changes nothing.
    """
    if bool(paths) + (undo is not None) + show_list != 1:
        raise InvalidInput("Give files to import, or --undo ID, or --list.")
    if dry_run and not paths:
        raise InvalidInput("--dry-run goes only with files to import.")
    if malformed := [pair for pair in column or [] if not pair.partition("=")[2]]:
        raise InvalidInput(f"--column takes FIELD=NAME, such as user_id=Kunde, not {malformed[0]!r}.")
    try:
        options = ImportOptions.model_validate(
            {
                "kind": next((k for k in kind or [] if "=" not in k), None),
                "kinds": dict(k.rsplit("=", 1) for k in kind or [] if "=" in k),
                "columns": dict(pair.split("=", 1) for pair in column or []),
                "ignore": ignore or [],
                "header": [name.strip() for name in header.split(",")] if header else [],
                "encoding": encoding,
                "decimal": decimal,
                "time_format": time_format,
                "skip_bad_rows": skip_bad_rows,
                "dry_run": dry_run,
            }
        )
    except ValidationError as error:
        name, _, cause = first_problem(error).partition(":")
        raise InvalidInput(f"--{name.replace('_', '-').removesuffix('s')}:{cause}.") from None
    settings = load_settings()
    database = Database.open(settings)
    if show_list:
        print(_past_imports(database))
        return
    with progress_bars() as report:
        if undo is None:
            result = str(import_paths(database, settings, paths or [], options, report))
        else:
            result = undo_import(database, undo, report)
    print(result)


def _past_imports(database: Database) -> str:
    lines = [
        f"{past.id:>4}  {datetime.fromtimestamp(past.created_at, UTC):%Y-%m-%d %H:%M} UTC  "
        f"{past.state:<8}  {', '.join(past.files)}"
        for past in past_imports(database)
    ]
    return "\n".join(lines) or "There are no imports."
