import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from kgrec.errors import InvalidInput
lazy from kgrec.service import server
lazy from kgrec.settings import load_settings
lazy from kgrec.store import keys
lazy from kgrec.store.database import Database
lazy from kgrec.store.user_ids import every_user_id

Port = Annotated[int, typer.Option(min=1, max=65_535)]


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 accepts other machines.")] = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=1, help="API processes.")] = 1,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Start no training worker.")] = False,
    no_auth: Annotated[bool, typer.Option("--no-auth", help="Need no API key; on loopback only.")] = False,
) -> None:
    """Serve the HTTP API, with a training worker beside it."""
    if no_auth and host not in ("127.0.0.1", "localhost", "::1"):
        raise InvalidInput("--no-auth works only on loopback: 127.0.0.1, localhost or ::1.")
    start_server(host, port, workers, with_worker=not no_worker, keyless=no_auth)


def start_server(
    host: str, port: int, workers: int, *, with_worker: bool, keyless: bool, dashboard: str = "/"
) -> None:
    server.check_address(host, port)
    address = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    url, key = f"http://{address}:{port}", f'-H "Authorization: Bearer $({_own_command()} keys api)" '
    example = f"{url}/users/{quote(_some_user(), safe='')}/recommendations?k=10"
    greeting = f"The dashboard is at {url}{dashboard}\nThe API is described at {url}/docs. Try:"
    greeting += f"\n\n  curl {'' if keyless else key}'{example}'\n"
    print("Starting. The first start after installing compiles kernels, and takes longer.", flush=True)
    server.run(host, port, workers, keyless, with_worker, greeting)


def _some_user() -> str:
    """Return a user for the example. This also finds a bad setting now, and not in each API process."""
    settings = load_settings()
    database = Database.open(settings)
    keys.load(database, settings)
    found = every_user_id(database, limit=1)
    database.close()
    return found[0] if found else "1"


def _own_command() -> str:
    """Return the command that runs this kgrec, with this home, from another shell."""
    on_path = shutil.which("kgrec")
    in_environment = sys.prefix != sys.base_prefix
    program = "kgrec" if on_path and not in_environment else shlex.join([sys.executable, "-m", "kgrec"])
    home = os.environ.get("KGREC_HOME")
    return f"KGREC_HOME={shlex.quote(str(Path(home).expanduser().absolute()))} {program}" if home else program
