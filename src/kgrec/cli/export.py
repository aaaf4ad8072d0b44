import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from kgrec.errors import InvalidInput
from kgrec.files.options import ExportKind
from kgrec.wording import counted
lazy from kgrec.files import exporting
lazy from kgrec.settings import load_settings
lazy from kgrec.store.database import Database

OTHER_FORMATS = (".xlsx", ".xls", ".json", ".jsonl", ".tsv", ".zip")


def export(
    kind: Annotated[ExportKind, typer.Argument(help="What to write.")],
    out: Annotated[
        Path | None, typer.Option(help="A .csv, .csv.gz or .parquet file. Default: standard output.")
    ] = None,
    file_format: Annotated[
        Literal["csv", "parquet"] | None,
        typer.Option("--format", help="Default: by the file's name, or CSV."),
    ] = None,
) -> None:
    """Write stored data, or the active model's embeddings, as CSV or Parquet.

    Importing the result gives the same data.
    """
    suffix = out.suffix.lower() if out else ""
    if suffix in OTHER_FORMATS and not file_format:
        raise InvalidInput(
            f"Export writes CSV or Parquet, so end the name in .csv, .csv.gz or .parquet, not {suffix}."
        )
    parquet = file_format == "parquet" if file_format else suffix in (".parquet", ".pq")
    settings = load_settings()
    count = exporting.export(Database.open(settings), settings, kind, out, parquet)
    if out:
        print(f"Wrote {counted(count, 'row')} to {out}", file=sys.stderr)
