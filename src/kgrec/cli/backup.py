import sys
from pathlib import Path
from typing import Annotated

import typer

from kgrec.wording import counted
lazy from kgrec.settings import load_settings
lazy from kgrec.store import backups, counts
lazy from kgrec.store.database import Database

from .progress import progress_bars


def backup(folder: Annotated[Path, typer.Argument(help="A new or empty folder.")]) -> None:
    """Copy the data, the models and the keys as of one moment, while the service runs."""
    settings = load_settings()
    with progress_bars() as report:
        lost = backups.back_up(Database.open(settings), settings, folder.absolute(), report)
    _warn_of(lost)
    print(f"The backup is in {folder}.")


def restore(folder: Annotated[Path, typer.Argument(help="What `kgrec backup` wrote.")]) -> None:
    """Fill a new home from a backup, on SQLite or PostgreSQL, whichever the backup came from."""
    settings = load_settings()
    database = Database.open(settings)
    with progress_bars() as report:
        lost = backups.restore(database, settings, folder, report)
    _warn_of(lost)
    stored = ", ".join(counted(count, name[:-1]) for name, count in counts.read(database)._asdict().items())
    print(f"Restored {stored}.")


def _warn_of(lost: list[int]) -> None:
    for version in lost:
        print(
            f"The files of version {version} are missing or damaged, so they are left out.", file=sys.stderr
        )
