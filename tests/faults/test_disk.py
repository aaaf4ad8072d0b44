"""A limit on the size of files stands in for a full disk, which only root could mount."""

import resource
import subprocess
import sys
from contextlib import closing

from support.commands import KGREC, environment
from support.servers import wait_until
from support.service import served
from support.traffic import Ledger

from kgrec.store import counts, versions
from kgrec.store.database import Database

NO_LIMIT = resource.RLIM_INFINITY
FILLS_UP_ON_SAVING = """
from resource import RLIM_INFINITY, RLIMIT_FSIZE, setrlimit
from kgrec.bundle.storage import Storage
from kgrec.cli import main

def save(*given, save=Storage.save):
    setrlimit(RLIMIT_FSIZE, (20_000, RLIM_INFINITY))
    try:
        return save(*given)
    finally:
        setrlimit(RLIMIT_FSIZE, (RLIM_INFINITY, RLIM_INFINITY))

Storage.save = save
main()
"""


def limit_files(pid, size):
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, NO_LIMIT))


def test_on_a_full_disk_writes_are_refused_and_reads_go_on(sqlite_settings, trained):
    settings, ledger = trained(sqlite_settings), Ledger()
    with served(settings, "--no-worker") as api:
        right = api.reply("u1")
        ledger.send(api)
        limit_files(api.process.pid, (settings.home / "kgrec.db-wal").stat().st_size + 100_000)
        wait_until(lambda: ledger.send(api).status_code == 503)
        limit_files(api.process.pid, 0)  # now the log cannot be written either
        assert ledger.send(api).status_code == 503
        api.call("PUT", "/items/new", {}, status=503)
        upload = api.request("POST", "/admin/import", files={"file": ("a.csv", b"user_id,item_id\na,b\n")})
        assert upload.status_code == 503
        assert api.reply("u1") == right
        limit_files(api.process.pid, NO_LIMIT)
        assert ledger.send(api).status_code == 200
    assert ledger.check(settings) == set(ledger.acknowledged)


def test_an_import_that_fills_the_disk_says_so_and_stores_nothing(sqlite_settings, trained, tmp_path):
    settings = trained(sqlite_settings)
    (log := tmp_path / "log.csv").write_text("user_id,item_id\n" + "".join(f"{n},a\n" for n in range(30_000)))
    for blocks in (80, 2000):  # too little for its workspace, and then for the database
        command = ["sh", "-c", f'ulimit -f {blocks}; exec "$@"', "sh", *KGREC, "import", log]
        done = subprocess.run(command, env=environment(settings), capture_output=True, text=True)
        assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
        assert done.stderr.splitlines()[-1].startswith("Error: ")
    with closing(Database.open(settings)) as database:
        assert counts.read(database).events == 3300


def test_a_model_that_does_not_fit_says_so_and_leaves_nothing(sqlite_settings, trained):
    settings = trained(sqlite_settings)
    command = [sys.executable, "-c", FILLS_UP_ON_SAVING, "train", "--only", "ranking", "--set", "steps=2"]
    done = subprocess.run(command, env=environment(settings), capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    assert "is the disk full?" in done.stderr.splitlines()[-1]
    with closing(Database.open(settings)) as database:
        assert versions.active(database).version == 1
    assert len({path.name for path in settings.folder("bundles").iterdir()} - {"jobs"}) == 1
