from pathlib import Path
from typing import Annotated

import typer

lazy from kgrec.live.saved import activate_saved
lazy from kgrec.settings import load_settings
lazy from kgrec.store.database import Database


def activate(folder: Annotated[Path, typer.Argument(help="What `model.save` wrote.")]) -> None:
    """Make a saved model the active version.

    Running servers switch to it by themselves, and answer from this home's events and catalogue.
    """
    settings = load_settings()
    print(f"Version {activate_saved(Database.open(settings), settings, folder)} is active.")
