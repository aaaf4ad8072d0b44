import json
import os
import re
import subprocess
from functools import partial

from support.commands import kgrec
from support.servers import wait_until
from support.service import in_process, served
from support.traffic import repeating
from support.trained import bundle_copy, publish_again


def test_a_damaged_half_copied_or_newer_bundle_is_never_served(sqlite_settings, trained):
    settings = trained(sqlite_settings)
    (damaged, folder), (newer, _) = bundle_copy(settings, copy=1), bundle_copy(settings, format=99)
    with served(settings, "--no-worker") as api:
        right = api.reply("u1")

        def is_refused(why):
            wait_until(lambda: api.reply("u1") == right and why in api.process.log.read_text())
            assert api.reply("u1") == right

        publish_again(settings, checksum=newer)
        is_refused("format 99, from a newer kgrec")
        assert "from a newer kgrec" in kgrec(settings, "recommend", "--user", "u1", succeeds=False).stderr

        whole = (path := folder / "kdgat.item_vectors.npy").read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        version = publish_again(settings, checksum=damaged)
        is_refused(f"{path.name} is missing or damaged")
        with in_process(settings) as restarted:
            assert restarted.reply("u1") == right
        path.write_bytes(whole)
        api.wait_for_version(version)

    for path in settings.folder("bundles").glob("*/*.faiss"):
        path.unlink()
    with in_process(settings) as restarted:
        assert restarted.reply("u1")["source"] == "popular"


def test_two_workers_swap_models_under_load_and_agree_on_writes_and_metrics(sqlite_settings, trained):
    settings = trained(sqlite_settings)
    publish_again(settings, checksum=bundle_copy(settings, copy=1)[0])
    replies = []
    with served(settings, "--workers", 2, "--no-worker") as api:
        # A new connection for each request, so that both processes get some.
        api.client.headers["Connection"] = "close"

        right = {user_id: api.reply(user_id)["items"] for user_id in ("u0", "u1", "u2")}

        def ask(user_id):
            replies.append(reply := api.reply(user_id))
            assert (reply["items"], reply["source"]) == (right[user_id], "personalized")

        with repeating(*(partial(ask, user_id) for user_id in right), pause=0.01):
            for version in "1212121212":
                api.post(f"/admin/models/{version}/activate")
                for _ in range(4):
                    api.wait_for_version(version)
                seen = api.top("u9")[0]
                api.act("u9", seen)
                assert seen not in api.top("u9") + api.top("u9")
        assert {reply["model_version"] for reply in replies} == {"1", "2"}

        scraped = api.client.get("/metrics", headers={"X-Request-ID": "mine"})
        route = 'method="GET",route="/users/{user_id}/recommendations",status="200"'
        assert scraped.headers["X-Request-ID"] == "mine"
        assert f"kgrec_request_seconds_count{{{route}}} {len(replies) + 33}.0" in scraped.text
        assert f'kgrec_lists_total{{source="personalized"}} {len(replies) + 33}.0' in scraped.text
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
