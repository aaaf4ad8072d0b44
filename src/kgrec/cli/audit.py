from datetime import UTC, datetime
from typing import Annotated

import typer

lazy from kgrec.settings import load_settings
lazy from kgrec.store.audit import newest_first
lazy from kgrec.store.database import Database


def audit(
    limit: Annotated[int, typer.Option(min=1, max=2**31 - 1, help="How many entries.")] = 100,
    user: Annotated[str | None, typer.Option(metavar="ID", help="Show only what erased this user.")] = None,
) -> None:
    """Show who activated, imported, erased or rotated what, newest first."""
    lines = [
        f"{datetime.fromtimestamp(entry.at, UTC):%Y-%m-%d %H:%M:%S} UTC  "
        f"{entry.role:<12}  {entry.action} {entry.subject}"
        for entry in newest_first(Database.open(load_settings()), limit, user)
    ]
    print("\n".join(lines) or "Nothing is recorded.")
