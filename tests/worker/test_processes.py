"""Real workers and servers, killed at awkward moments."""

import json
import os
import re
import subprocess
import sys
import threading

import httpx2
from support.commands import environment
from support.servers import running_postgres, wait_until
from support.service import in_process, served, started

from kgrec.bundle.job_files import JobFiles
from kgrec.bundle.storage import Storage
from kgrec.settings import Settings
from kgrec.store import versions
from kgrec.store.database import Database

QUIET = {"KGREC_AUTO_TRAIN": "false", "KGREC_LEASE_SECONDS": "2"}


def children_of(process):
    return subprocess.run(["pgrep", "-P", str(process.pid)], capture_output=True, text=True).stdout.split()


def is_running(pid):
    return subprocess.run(
        ["ps", "-o", "state=", "-p", pid], capture_output=True, text=True
    ).stdout.strip() not in ("", "Z")


def test_a_killed_workers_job_resumes_from_its_checkpoint_and_a_cancel_ends_the_process(shop):
    def current(job):
        return shop.get(f"/admin/jobs/{job['id']}")

    job = shop.post("/admin/retrain", {"only": "ranking", "settings": {"steps": 40, "refit": 8}}, status=202)
    files = JobFiles(Storage(shop.settings), str(job["id"]))
    with started(shop.settings, "worker", **QUIET) as doomed:
        wait_until(lambda: files.get("kdgat-fit"), 120)
        (child,) = children_of(doomed)
        doomed.kill()
    wait_until(lambda: not is_running(child))
    assert current(job)["state"] == "running"
    shop.act("late", "drama-1")

    with started(shop.settings, "worker", **QUIET) as worker:
        done = shop.finished(job)
        assert (done["state"], done["attempts"]) == ("succeeded", 2)
        assert shop.get("/admin/models")["models"][0]["events"] == 3300  # the first attempt's data
        wait_until(lambda: files.get("kdgat-fit") is None)

        endless = shop.post("/admin/retrain", {"only": "ranking", "settings": {"steps": 10**7}}, status=202)
        wait_until(lambda: current(endless)["seconds_left"], 120)
        assert current(endless)["stage"] == "Training ML-KDGATMoco"
        assert shop.call("DELETE", f"/admin/jobs/{endless['id']}")["state"] == "cancelled"
        wait_until(lambda: not children_of(worker))

        handed_back = shop.post("/admin/retrain", status=202)
        wait_until(lambda: current(handed_back)["state"] == "running")
    assert (worker.returncode, current(handed_back)["state"]) == (0, "queued")


def test_two_workers_swap_models_under_load_and_agree_on_writes_and_metrics(sqlite_settings, trained):
    settings = trained(sqlite_settings)
    database, stop, replies = Database.open(settings), threading.Event(), []
    with database.write() as (connection, _):
        first = vars(versions.active(database))
        versions.publish(
            connection, versions.Trained(**{key: first[key] for key in versions.Trained.__dataclass_fields__})
        )

    with served(settings, "--workers", 2, "--no-worker") as api:
        # A new connection for each request, so that both processes get some.
        api.client.headers["Connection"] = "close"

        def load(user_id):
            with httpx2.Client(base_url=api.client.base_url, trust_env=False, timeout=60) as client:
                while not stop.is_set():
                    reply = client.get(
                        f"/users/{user_id}/recommendations",
                        headers={"Authorization": f"Bearer {api.keys.api}"},
                    )
                    replies.append((reply.status_code, reply.json().get("source")))

        loaders = [threading.Thread(target=load, args=(f"u{n}",)) for n in range(3)]
        for loader in loaders:
            loader.start()
        try:
            for version in "1212121212":
                api.post(f"/admin/models/{version}/activate")
                wait_until(
                    lambda version=version: all(
                        api.get("/readyz")["model_version"] == version for _ in range(4)
                    )
                )
                seen = api.top("u9")[0]
                api.act("u9", seen)
                assert seen not in api.top("u9") + api.top("u9")
        finally:
            stop.set()
            for loader in loaders:
                loader.join()
        assert set(replies) == {(200, "personalized")}

        scraped = api.client.get("/metrics", headers={"X-Request-ID": "mine"})
        route = 'method="GET",route="/users/{user_id}/recommendations",status="200"'
        assert scraped.headers["X-Request-ID"] == "mine"
        assert f"kgrec_request_seconds_count{{{route}}} {len(replies) + 30}.0" in scraped.text
        assert f'kgrec_lists_total{{source="personalized"}} {len(replies) + 30}.0' in scraped.text
        for name in (
            'kgrec_cache_lookups_total{result="hit"}',
            "kgrec_model_age_seconds",
            'kgrec_jobs{state="failed"}',
        ):
            assert name in scraped.text
        example = re.search(r"^  (curl .*)$", api.process.log.read_text(), re.MULTILINE)[1]
        printed = subprocess.run(
            ["sh", "-c", example], capture_output=True, text=True, env={"PATH": os.environ["PATH"]}
        )
        assert len(json.loads(printed.stdout)["items"]) == 10

    log = api.process.log.read_text()
    lines = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    assert api.process.returncode == 0 and {line["level"] for line in lines} == {"info"}
    assert all(line["request_id"] for line in lines if line["message"] == "request")
    assert api.keys.api not in log and api.keys.admin not in log and "u9" not in log


def test_while_the_database_is_down_reads_are_stale_and_writes_refused_and_both_recover(tmp_path, trained):
    with (
        running_postgres() as server,
        in_process(trained(Settings(home=tmp_path, database_url=server.new_database()))) as api,
    ):
        api.act("ana", "drama-1")
        before = [api.reply(user_id) for user_id in ("u1", "ana")]
        server.stop()
        assert [api.reply(user_id) for user_id in ("u1", "ana")] == [
            reply | {"stale": True} for reply in before
        ]
        assert api.post("/ratings/predict", {"user_id": "u1", "item_id": "drama-1"})["stale"]
        problem = api.post("/interactions", {"user_id": "ana", "item_id": "x"}, status=503)
        assert problem == {"detail": "The database is unavailable; try again shortly."}
        server.start()
        wait_until(lambda: "stale" not in api.reply("u1"))
        api.act("ana", first := before[1]["items"][0]["item_id"])
        assert first not in api.top("ana")


def test_two_processes_under_torchrun_match_one(sqlite_settings, trained):
    settings = trained(sqlite_settings)
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    command = [*launch, "-m", "kgrec", "train", "--only", "ranking", "--device", "cpu"]
    done = subprocess.run(
        command, env=environment(settings, GLOO_SOCKET_IFNAME="lo"), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    two, one = versions.newest_first(Database.open(settings))
    assert two.metrics["kdgat_ndcg@10"] != one.metrics["kdgat_ndcg@10"]  # it did split the work
    assert two.metrics["kdgat_ndcg@10"] > 0.93 * one.metrics["kdgat_ndcg@10"] > 0.25
