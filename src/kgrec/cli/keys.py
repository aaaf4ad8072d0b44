from typing import Annotated

import typer

from kgrec.schema.replies import Role
lazy from kgrec.settings import load_settings
lazy from kgrec.store import keys as stored_keys
lazy from kgrec.store.database import Database

MOST_GRACE_HOURS = 24 * 366

keys = typer.Typer(rich_markup_mode=None)


@keys.callback(invoke_without_command=True)
def show(context: typer.Context) -> None:
    """Show the API key and the admin key, or replace one.

    Send one as "Authorization: Bearer KEY". The admin key works on every route.
    """
    if context.invoked_subcommand is None:
        found = _load()
        print(f"api    {found.api}\nadmin  {found.admin}")


@keys.command()
def api() -> None:
    """Print only the API key, for use in scripts."""
    print(_load().api)


@keys.command()
def admin() -> None:
    """Print only the admin key."""
    print(_load().admin)


@keys.command()
def rotate(
    role: Role,
    grace: Annotated[
        float,
        typer.Option(min=0, max=MOST_GRACE_HOURS, metavar="HOURS", help="How long the old key works on."),
    ] = 0,
) -> None:
    """Replace a key and print the new one. Every running server takes it within two seconds."""
    settings = load_settings()
    print(stored_keys.rotate(Database.open(settings), settings, role, grace * 3600))


def _load() -> stored_keys.Keys:
    settings = load_settings()
    return stored_keys.load(Database.open(settings), settings)
