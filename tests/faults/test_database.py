import os
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import psycopg
import pytest
from support.commands import environment, kgrec
from support.processes import children_of
from support.servers import running_postgres, wait_until
from support.service import served
from support.traffic import Ledger, repeating

from kgrec.settings import Settings

USERS = ("u1", "ana")  # one from the bundle, and one from the database
STARTS_ON_CUE = """
import alembic.command, kgrec.store.keys, kgrec.settings
from kgrec.cli import main
input("ready\\n")
main()
"""


@pytest.fixture(scope="module")
def server():
    with running_postgres() as own:
        yield own


@pytest.fixture
def api(server, trained, tmp_path):
    settings = trained(Settings(home=tmp_path, database_url=server.new_database()))
    with served(settings, KGREC_AUTO_TRAIN="false") as running:
        running.act("ana", "drama-1")
        wait_until(
            lambda: "The worker is ready" in running.process.log.read_text()
        )  # none starts in an outage
        yield running


@contextmanager
def frozen(server):
    postmaster = int((server.folder / "data" / "postmaster.pid").read_text().split()[0])
    with ExitStack() as stack:

        def freeze(pid):
            os.kill(pid, signal.SIGSTOP)
            stack.callback(os.kill, pid, signal.SIGCONT)

        freeze(postmaster)
        for child in children_of(postmaster):
            freeze(child)
        yield


def test_while_the_database_is_down_hung_or_read_only_reads_go_on_and_all_recovers(server, api):
    ledger, before = Ledger(), [api.reply(user_id) for user_id in USERS]
    (worker,) = children_of(api.process.pid)

    def answers(**marks):
        return [api.reply(user_id) for user_id in USERS] == [reply | marks for reply in before]

    def recovers():
        wait_until(answers)
        wait_until(lambda: ledger.send(api).status_code == 200)
        ledger.retry(api)

    with repeating(lambda: ledger.send(api), pause=0.02):
        wait_until(lambda: len(ledger.acknowledged) > 3)
        server.stop()
    assert answers(stale=True) and api.get("/readyz")["stale"]
    assert api.post("/ratings/predict", {"user_id": "u1", "item_id": "drama-1"})["stale"]
    refused = ledger.send(api)
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert refused.json() == {"detail": "The database is unavailable; try again shortly."}
    api.call("PUT", "/items/new", {}, status=503)
    assert "kgrec_database_up 0.0" in api.client.get("/metrics").text
    assert "database is unavailable" in kgrec(api.settings, "status", succeeds=False).stderr
    server.start()
    recovers()

    with ThreadPoolExecutor(20) as pool, frozen(server):
        writes = pool.submit(ledger.send, api), pool.submit(api.request, "PUT", "/users/cy", {})
        paths = "/items/drama-1 /users/ana/interactions /overview /admin/jobs /admin/models /users/u1/similar"
        others = [pool.submit(api.request, "GET", path, admin=True) for path in paths.split()]
        others += [pool.submit(api.request, "GET", "/items/drama-1/neighbourhood") for _ in range(8)]
        others += [
            pool.submit(api.request, "POST", f"/admin/{at}") for at in ("retrain", "models/1/activate")
        ]
        others += [pool.submit(api.request, "POST", "/admin/import", files={"file": ("a.csv", b"")})]
        assert answers(stale=True)
        assert {call.result().status_code for call in (*writes, *others)} == {503}
    recovers()

    for read_only in ("on", "off"):  # as a standby is, before it is promoted
        with psycopg.connect(f"{server.url}/postgres", autocommit=True) as admin:
            admin.execute(f"ALTER SYSTEM SET default_transaction_read_only = {read_only}")
            admin.execute("SELECT pg_reload_conf()")
        wait_until(lambda now=read_only: ledger.send(api).status_code == (503 if now == "on" else 200))
        assert answers()

    api.act("ana", first := before[1]["items"][0]["item_id"])
    assert first not in api.top("ana")
    ledger.check(api.settings)
    assert children_of(api.process.pid) == [worker] and "Traceback" not in api.process.log.read_text()


def test_a_server_follows_a_database_that_went_back_in_time(sqlite_settings, trained):
    settings = trained(sqlite_settings)
    with (
        served(settings, "--no-worker") as api,
        closing(sqlite3.connect(settings.home / "kgrec.db")) as live,
        closing(sqlite3.connect(":memory:")) as earlier,
    ):
        first, second, *_ = before = api.top("u1")
        live.backup(earlier)
        for _ in range(3):
            api.act("u1", first)
        assert first not in api.top("u1")
        earlier.backup(live)
        assert (reply := api.reply("u1")).get("stale") or reply["items"][0]["item_id"] == first
        wait_until(lambda: api.top("u1") == before)
        api.act("u1", second)
        assert second not in api.top("u1")


def test_processes_that_migrate_at_once_all_start_and_agree(settings):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    command = [sys.executable, "-c", STARTS_ON_CUE, "keys"]
    processes = [subprocess.Popen(command, env=environment(settings), **pipes) for _ in range(2)]
    for process in processes:
        assert process.stdout.readline() == b"ready\n"
    for process in processes:
        os.write(process.stdin.fileno(), b"\n")
    (keys,) = {process.communicate()[0] for process in processes}
    assert keys.startswith(b"api    kg_api_")


def test_a_database_that_is_newer_or_damaged_is_refused_in_one_sentence(sqlite_settings, trained):
    path = trained(sqlite_settings).home / "kgrec.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = path.read_bytes()
    for command in ("status", "worker"):
        (line,) = kgrec(sqlite_settings, command, succeeds=False).stderr.splitlines()
        assert "schema 9999, from a newer kgrec" in line
    assert path.read_bytes() == before
    path.write_bytes(b"?" * 5000)
    (line,) = kgrec(sqlite_settings, "status", succeeds=False).stderr.splitlines()
    assert "not a database" in line
