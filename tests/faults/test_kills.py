"""kill -9 at seeded moments. Nothing acknowledged is lost or doubled, and nothing half done shows."""

import random
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa
from support.commands import environment
from support.processes import children_of, is_running
from support.servers import free_port, wait_until
from support.service import served, started
from support.traffic import Ledger, repeating

from kgrec.bundle.job_files import JobFiles
from kgrec.bundle.storage import Storage, name_of
from kgrec.store import counts, tables, versions
from kgrec.store.database import Database
from kgrec.training.worker.housekeeping import remove_leftovers

QUIET = {"KGREC_AUTO_TRAIN": "false", "KGREC_LEASE_SECONDS": "2"}
HERE = Path(__file__).parent


def doomed(settings, line, *arguments):
    """Returns the number of lines that it reached, if it lived."""
    done = subprocess.run(
        [sys.executable, HERE / "doomed.py", str(line), *arguments],
        env=environment(settings, PYTHONPATH=str(HERE.parent)),
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, -signal.SIGKILL), done.stderr
    return int(done.stdout or 0)


def moments(lines, count):
    """A random line in each of `count` equal stretches."""
    chance = random.Random(0)
    return [1 + int((stretch + chance.random()) * lines / count) for stretch in range(count)]


def test_a_killed_api_loses_and_doubles_no_event(settings):
    chance, ledger, port = random.Random(0), Ledger(), free_port()
    for _ in range(3):
        with served(settings, "--no-worker", port=port) as api:
            ledger.retry(api)
            enough = len(ledger.acknowledged) + chance.randrange(10, 40)
            with repeating(*[lambda: ledger.send(api)] * 4, pause=0):
                wait_until(lambda enough=enough: len(ledger.acknowledged) > enough)
                time.sleep(chance.random() / 50)
                api.process.kill()
                api.process.wait()
        ledger.check(settings)
    assert ledger.in_doubt


def test_a_killed_server_takes_its_processes_with_it(sqlite_settings):
    with served(sqlite_settings, "--workers", 2, **QUIET) as api:
        children = children_of(api.process.pid)
        assert len(children) >= 3  # two for the API, and the worker
        api.process.kill()
        wait_until(lambda: not any(map(is_running, children)))


def test_a_killed_import_shows_whole_or_not_at_all_and_can_be_run_again(settings, database, tmp_path):
    def files(n):
        contents = {
            "events": f"user_id,item_id,timestamp\na{n},x{n},1\na{n},y{n},2\nb{n},x{n},3\n",
            "items": f"item_id,colour\nx{n},red\nz{n},blue\n",
            "users": f"user_id,age\nc{n},3\n",
            "triples": f"head,relation,tail\nx{n},from,Assam\n",
        }
        for kind, content in contents.items():
            (tmp_path / f"{kind}{n}.csv").write_text(content)
        return [tmp_path / f"{kind}{n}.csv" for kind in contents]

    def after(imports):
        return 3 * imports, 3 * imports, 3 * imports, imports  # events, users, items, triples

    lines, whole, paths = doomed(settings, 0, "import", *files(0)), 1, []
    for line in (kills := moments(lines, 4)):
        paths += files(line)
        doomed(settings, line, "import", *paths[-4:])
        whole += counts.read(database) == after(whole + 1)
        assert counts.read(database) == after(whole)
    assert whole <= len(kills)  # not all of them got through
    assert doomed(settings, 0, "import", *paths)
    assert counts.read(database) == after(1 + len(kills))
    with database.connect() as connection:
        assert connection.scalar(sa.select(sa.func.count(tables.events.c.id))) == 3 * (1 + len(kills))


def test_a_killed_publish_leaves_a_whole_version_active(sqlite_settings, trained):
    settings = trained(sqlite_settings)
    storage = Storage(settings)
    with closing(Database.open(settings)) as database, served(settings, "--no-worker") as api:
        right = api.reply("u1")["items"]
        for line in moments(doomed(settings, 0, "publish"), 5):
            assert not doomed(settings, line, "publish")
            active = versions.active(database)
            assert storage.open(active.checksum)
            api.wait_for_version(active.version)
            assert api.reply("u1")["items"] == right
        named = {name_of(version.checksum) for version in versions.newest_first(database)}
        assert {path.name for path in storage.local.iterdir()} > named
        for hours in (0, 1):
            remove_leftovers(database, settings, time.time() + hours * 3600)
        assert {path.name for path in storage.local.iterdir()} == named


def test_a_killed_workers_job_resumes_and_the_next_worker_outlives_divergence_and_a_cancel(shop):
    def current(job):
        return shop.get(f"/admin/jobs/{job['id']}")

    job = shop.post("/admin/retrain", {"only": "ranking", "settings": {"steps": 40, "refit": 8}}, status=202)
    files = JobFiles(Storage(shop.settings), str(job["id"]))
    with started(shop.settings, "worker", **QUIET) as killed:
        wait_until(lambda: files.get("kdgat-fit"), 120)
        (child,) = children_of(killed.pid)
        killed.kill()
    wait_until(lambda: not is_running(child))
    assert current(job)["state"] == "running"
    shop.act("late", "drama-1")

    with started(shop.settings, "worker", **QUIET) as worker:
        done = shop.finished(job)
        assert (done["state"], done["attempts"]) == ("succeeded", 2)
        assert shop.get("/admin/models")["models"][0]["events"] == 3300  # the first attempt's data
        wait_until(lambda: files.get("kdgat-fit") is None)

        wild = shop.post(
            "/admin/retrain", {"only": "ranking", "settings": {"learning_rate": 1e6}}, status=202
        )
        failed = shop.finished(wild)
        assert (failed["state"], failed["attempts"], "diverged" in failed["error"]) == ("failed", 1, True)
        shop.wait_for_version(2)

        endless = shop.post("/admin/retrain", {"only": "ranking", "settings": {"steps": 10**7}}, status=202)
        wait_until(lambda: current(endless)["seconds_left"], 120)
        assert current(endless)["stage"] == "Training ML-KDGATMoco"
        assert shop.call("DELETE", f"/admin/jobs/{endless['id']}")["state"] == "cancelled"
        wait_until(lambda: not children_of(worker.pid))

        handed_back = shop.post("/admin/retrain", status=202)
        wait_until(lambda: current(handed_back)["state"] == "running")
    assert (worker.returncode, current(handed_back)["state"]) == (0, "queued")
