from typing import Annotated

import typer

from kgrec.schema.replies import Role
lazy from kgrec.settings import load_settings
lazy from kgrec.store import keys as stored_keys
lazy from kgrec.store.database import Database


def keys(
    role: Annotated[Role | None, typer.Argument(help="Print only this key, for use in scripts.")] = None,
) -> None:
    """Show the API key and the admin key.

    Send one as "Authorization: Bearer KEY". The admin key works on every route.
    """
    settings = load_settings()
    found = stored_keys.load(Database.open(settings), settings)
    print(getattr(found, role) if role else f"api    {found.api}\nadmin  {found.admin}")
