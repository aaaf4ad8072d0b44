from pathlib import Path
from typing import Annotated

import typer

from ..files.options import FileKind, ImportOptions
from .progress import progress_bars


def import_files(paths: list[Path], kind: Annotated[FileKind | None, typer.Option("--as")] = None) -> None:
    """Import interactions, items, users and triples."""
    from ..files.importing import import_paths
    from ..settings import load_settings
    from ..store.database import Database

    settings = load_settings()
    with progress_bars() as report:
        summary = import_paths(Database.open(settings), settings, paths, ImportOptions(kind=kind), report)
    print(summary)
