import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import typer

lazy from kgrec.files.demo_data import CREDIT, fetch_movielens
lazy from kgrec.files.importing import import_paths
lazy from kgrec.files.options import ImportOptions
lazy from kgrec.service.server import check_address
lazy from kgrec.settings import load_settings
lazy from kgrec.store import keys, versions
lazy from kgrec.store.database import Database

from .progress import progress_bars
from .serve import Port, start_server


def demo(port: Port = 8000) -> None:
    """Fetch MovieLens 100K, import it, train and serve, in a home of its own."""
    check_address("127.0.0.1", port)
    home = load_settings().folder("demo")
    # Whatever database or Redis is configured belongs to real data.
    for name in [name for name in os.environ if name.upper().startswith("KGREC_")]:
        del os.environ[name]
    os.environ["KGREC_HOME"] = str(home)

    settings = load_settings()
    database = Database.open(settings)
    print(CREDIT, file=sys.stderr)
    if versions.active(database) is None:
        with tempfile.TemporaryDirectory() as folder:
            paths = fetch_movielens(home, Path(folder))
            with progress_bars() as report:
                summary = import_paths(database, settings, paths, ImportOptions(), report)
        print(summary, flush=True)
        # In a child, which keeps torch out of the process that serves.
        if status := subprocess.run([sys.executable, "-m", "kgrec", "train"]).returncode:
            raise typer.Exit(status)
    admin_key = keys.load(database, settings).admin
    database.close()
    print(f"\nOther commands reach this data with KGREC_HOME={shlex.quote(str(home))}", flush=True)
    start_server("127.0.0.1", port, 1, with_worker=True, keyless=True, dashboard=f"/#key={admin_key}")
