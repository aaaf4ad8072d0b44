"""Declares the options that `kgrec import` and `kgrec sources add` share."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from kgrec.errors import InvalidInput, first_problem
from kgrec.files.options import TIME_FORMATS, FileKind, ImportOptions

SOURCES = "Files, folders, gzip and zip archives, http(s) URLs, buckets such as s3://, or a database's URL."

Query = Annotated[
    str | None, typer.Option(metavar="SQL", help="What to read from PostgreSQL, MySQL or SQLite.")
]
Kinds = Annotated[
    list[str] | None,
    typer.Option(
        "--as",
        metavar="[FILE=]KIND",
        help=f"{', '.join(FileKind)}: for one file, or for all. Repeatable. Default: read from the columns.",
    ),
]
Columns = Annotated[
    list[str] | None, typer.Option(metavar="FIELD=NAME", help="Name a column: user_id=Kunde. Repeatable.")
]
Ignore = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Leave a column out. Repeatable.")]
Header = Annotated[str, typer.Option(metavar="NAME,NAME", help="Column names, for files that have none.")]
Encoding = Annotated[str | None, typer.Option(help="Such as cp1252. Default: UTF-8 or UTF-16.")]
Decimal = Annotated[str | None, typer.Option(metavar=".|,", help="Default: read from the numbers.")]
TimeFormat = Annotated[
    str | None, typer.Option(help=f"{', '.join(TIME_FORMATS)}, or a pattern such as %d.%m.%Y.")
]
SkipBadRows = Annotated[
    bool, typer.Option("--skip-bad-rows", help="Write bad rows to a side file, and import the rest.")
]
Replace = Annotated[
    bool,
    typer.Option("--replace", help="This is the whole catalogue: make the items that it lacks unavailable."),
]


def checked_options(given: Mapping[str, Any]) -> ImportOptions:
    """Return the import's options among a command's parameters."""
    columns, kinds = given["column"] or [], given["kind"] or []
    if malformed := [pair for pair in columns if not pair.partition("=")[2]]:
        raise InvalidInput(f"--column takes FIELD=NAME, such as user_id=Kunde, not {malformed[0]!r}.")
    by_file = {file: kind for file, _, kind in (pair.rpartition("=") for pair in kinds)}
    if len(by_file) < len(kinds) or not all(kind in FileKind for kind in by_file.values()):
        raise InvalidInput(
            f"--as takes KIND or FILE=KIND, once for each file. A kind is {', '.join(FileKind)}."
        )
    options = {name: given[name] for name in given.keys() & ImportOptions.model_fields} | {
        "kind": by_file.pop("", None),
        "kinds": by_file,
        "columns": dict(pair.split("=", 1) for pair in columns),
        "ignore": given["ignore"] or [],
        "header": [name.strip() for name in given["header"].split(",")] if given["header"] else [],
    }
    try:
        return ImportOptions.model_validate(options)
    except ValidationError as error:
        name, _, cause = first_problem(error).partition(":")
        raise InvalidInput(f"--{name.replace('_', '-').removesuffix('s')}:{cause}.") from None
