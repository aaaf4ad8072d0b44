"""After a user is deleted and the home is scrubbed, no byte of it names them."""

import csv
import os
from contextlib import closing

import pytest
from pydantic import SecretStr
from support.commands import kgrec
from support.servers import running_postgres, wait_until
from support.service import in_process, served, started

from kgrec.bundle.job_files import JobFiles
from kgrec.bundle.storage import Storage
from kgrec.live.state import Live
from kgrec.schema.records import Event, User
from kgrec.settings import Settings
from kgrec.store import catalogue, erasures, events, jobs, snapshots, versions
from kgrec.store.database import Database
from kgrec.training.worker.housekeeping import Housekeeping, tidy_versions

USER, NAME, MAIL, ORDER = "qz-7731", "Zelda Quince", "zq@example.org", "ord-qz55"
VISITOR, VISITOR_MAIL, OLD_MAIL, BLOG = "anon-x91k", "x91k@example.org", "zq@old.example", "quince.example"
SECRETS = USER, NAME, MAIL, ORDER, VISITOR, VISITOR_MAIL, OLD_MAIL, BLOG
FILES = {
    "old-users.csv": f"user_id,name,email\n{USER},{NAME},{OLD_MAIL}\nbo,Bo Other,bo@example.org\n",
    f"{USER}.csv": f"user_id,name,email\n{USER},{NAME},{MAIL}\n",
    "orders.csv": "user_id,item_id,rating,order_id,timestamp\n"
    + "".join(f"{USER},horror-{n},5,{ORDER},{1_700_000_000 + n}\n" for n in range(6))
    + f"{USER},horror-7,{MAIL},{ORDER},1700000009\n",
    "reviews.csv": "head,relation,tail\n"
    + "".join(f"horror-{n},reviewed_by,{USER}\nhorror-{n},praised_on,bo.example\n" for n in range(3))
    + f"{USER},writes,{BLOG}\n{BLOG},written_by,{USER}\n",
}
QUICK = "--set=ranking.steps=8", "--set=ranking.prune=false"  # unpruned, the graph names every value


def upload(api, name, options="{}"):
    headers = {"Authorization": f"Bearer {api.keys.admin}"}
    reply = api.client.post(
        "/admin/import", files={"file": (name, FILES[name])}, data={"options": options}, headers=headers
    )
    return api.finished(reply.json())


def is_scrubbed(settings):
    with closing(Database.open(settings)) as database:
        return erasures.unscrubbed_revision(database) is None


@pytest.mark.parametrize(
    ("settings", "scrubber"), [("sqlite", "train"), ("postgresql", "worker")], indirect=["settings"]
)
def test_no_file_names_a_deleted_user(settings, scrubber, trained, holders, tmp_path):
    trained(settings)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
        kgrec(settings, "import", tmp_path / name, "--skip-bad-rows")
    with served(settings, "--no-worker") as api:
        api.call("PUT", f"/users/{VISITOR}", {"attributes": {"email": VISITOR_MAIL}})
        api.act(VISITOR, "horror-8")
        kgrec(settings, "train", *QUICK)
        api.post(f"/users/{USER}/merge", {"from_user_id": VISITOR})
        with started(settings, "worker", KGREC_AUTO_TRAIN="false"):
            failed, dry = upload(api, "orders.csv"), upload(api, f"{USER}.csv", '{"dry_run": true}')
        assert MAIL in failed["error"] and NAME in dry["result"]["text"]
        found = holders(settings, *SECRETS)
        assert {text for _, text in found} == set(SECRETS) and not any(".log" in name for name, _ in found)
        assert {"kdgat.nodes_utf8.npy", "content.names_utf8.npy"} < {
            name.rpartition("/")[2] for name, _ in found
        }
        api.wait_for_version(2)
        api.call("DELETE", f"/users/{USER}", status=204)
        before = api.reply("u6", model="kdgat")

        if scrubber == "train":
            kgrec(settings, "train", *QUICK, "--warm-start")
        else:
            with started(settings, "worker", KGREC_AUTO_TRAIN="false"):
                wait_until(lambda: is_scrubbed(settings))
        assert holders(settings, *SECRETS) == set()

        assert "line 8" in api.get(f"/admin/jobs/{failed['id']}")["error"]
        with (settings.home / "bad-rows" / "import-3.csv").open() as file:
            assert [row["line"] for row in csv.DictReader(file)] == ["8"]
        assert api.get("/users/bo")["title"] == "Bo Other"
        api.post("/admin/models/2/activate")
    with in_process(settings) as restarted:
        assert restarted.reply("u6", model="kdgat") == before
        assert restarted.reply(USER)["source"] == "popular"
    with closing(Database.open(settings)) as database:
        live = Live.open(database, settings)
        citable = live.recommender.content.triple_links(live.catalogue.find("horror-0")).values()
        assert {link.entity for link in citable} == {"bo.example", "Horror_Studios"}

    # The old files bring nothing back, and a warm start can build on the scrubbed version.
    old = [tmp_path / name for name in FILES if USER not in name]
    assert "6 of deleted users" in kgrec(settings, "import", *old, "--skip-bad-rows").stdout
    kgrec(settings, "train", *QUICK, "--warm-start")
    assert holders(settings, *SECRETS) == set()


def test_rows_that_sqlite_moved_between_pages_leave_no_copies(sqlite_settings, holders):
    """Enough users for the indexes to split many times."""
    user_ids = [f"person-{n * 7919 % 3000:04}" for n in range(3000)]
    with closing(Database.open(sqlite_settings)) as database:
        for start in range(0, 3000, 100):
            events.add(
                database, [[Event(user_id=key, item_id="tea") for key in user_ids[start : start + 100]]]
            )
        for user_id in (gone := user_ids[::30]):
            catalogue.delete(database, "user", user_id)
        tidy_versions(database, sqlite_settings)
        assert holders(sqlite_settings, *gone) == set() != holders(sqlite_settings, user_ids[1])


def test_a_scrub_that_a_reader_held_up_is_done_again(sqlite_settings, holders, monkeypatch):
    monkeypatch.setattr("kgrec.store.database.READER_WAIT_SECONDS", 0)
    with closing(Database.open(sqlite_settings)) as database:
        catalogue.put(database, "user", [User(user_id=USER, title=NAME)])
        with database.read() as reader:
            reader.exec_driver_sql("SELECT * FROM users").all()
            catalogue.delete(database, "user", USER)
            tidy_versions(database, sqlite_settings)
        assert not is_scrubbed(sqlite_settings)
        tidy_versions(database, sqlite_settings)
        assert is_scrubbed(sqlite_settings) and holders(sqlite_settings, USER, NAME) == set()


def test_what_interrupted_work_left_is_removed(database, settings, holders):
    events.add(database, [[Event(user_id=USER, item_id="tea", order_id=ORDER)]])
    job = jobs.enqueue(database, "train", {})
    JobFiles(Storage(settings), str(job.id))["snapshot"] = str(snapshots.read(database).user_ids).encode()
    jobs.hand_back(database, jobs.claim(database, 30))
    for name in ("scratch/upload-1", "importing/spill", "exporting/kgrec-1"):
        (folder := settings.home / name).mkdir(parents=True)
        (folder / "orders.csv").write_text(FILES["orders.csv"])
        for path in (folder, folder / "orders.csv"):
            os.utime(path, (0, 0))
    catalogue.delete(database, "user", USER)
    tidy_versions(database, settings)
    assert holders(settings, *SECRETS) == set() and is_scrubbed(settings)


def test_a_later_import_keeps_its_result_and_the_bad_rows_of_others(sqlite_settings, holders, tmp_path):
    (path := tmp_path / "log.csv").write_text(f"user_id,item_id,rating\n{USER},tea,x\nbo,tea,y\ncy,tea,4\n")
    with closing(Database.open(sqlite_settings)) as database:
        (housekeeping := Housekeeping(database, sqlite_settings)).run_if_due(None)
        events.add(database, [[Event(user_id=USER, item_id="tea")]])
        catalogue.delete(database, "user", USER)
        job = jobs.enqueue(database, "import", {"files": ["log.csv"]})
        jobs.fail(database, jobs.claim(database, 30), "'y' is not a number.")
        housekeeping.run_if_due("import")
        assert jobs.get(database, job.id).error == "'y' is not a number."
        housekeeping.run_if_due("train")
        assert jobs.get(database, job.id).error == jobs.REDACTED
        kgrec(sqlite_settings, "import", path, "--skip-bad-rows")
        housekeeping.run_if_due("train")
    assert holders(sqlite_settings, USER, "bo,tea,y") == {("bad-rows/import-1.csv", "bo,tea,y")}


def test_a_user_whose_history_was_cleared_is_erased_although_not_found(empty_api, database, holders):
    empty_api.act(USER, "tea")
    empty_api.call("DELETE", f"/users/{USER}/interactions")
    empty_api.call("DELETE", f"/users/{USER}", status=404)
    tidy_versions(database, empty_api.settings)
    assert holders(empty_api.settings, USER) == set()


def test_a_triple_stays_if_its_id_is_an_items_or_was_never_a_users(empty_api):
    empty_api.act("7", "7")
    facts = [{"head": "7", "relation": "from", "tail": "Assam"}]
    empty_api.post("/triples", facts)
    empty_api.call("DELETE", "/users/7", status=204)
    empty_api.call("DELETE", "/users/Assam", status=404)
    assert empty_api.post("/triples", facts) == {"stored": 0, "duplicates": 1}


def test_a_model_that_was_in_training_during_a_scrub_does_not_bring_the_user_back(api, database, holders):
    with database.connect() as connection:
        connection.exec_driver_sql("UPDATE model_versions SET checksum = NULL")  # as if not published yet
    checksum = api.client.app.state.runtime.follower.live.bundle.checksum
    api.call("DELETE", "/users/u299", status=204)
    tidy_versions(database, api.settings)
    with database.write() as (connection, _):
        connection.exec_driver_sql(f"UPDATE model_versions SET checksum = '{checksum}'")
    with in_process(api.settings) as restarted:
        assert [restarted.reply(user)["source"] for user in ("u298", "u299")] == ["personalized", "popular"]
    tidy_versions(database, api.settings)
    assert holders(api.settings, "u299") == set() and versions.active(database).checksum != checksum


def test_the_scrub_reaches_a_remote_store_and_the_homes_copies(sqlite_settings, trained, holders, tmp_path):
    settings = trained(sqlite_settings).model_copy(update={"bundle_url": SecretStr(f"memory://{tmp_path}")})
    storage = Storage(settings)
    with closing(Database.open(settings)) as database:
        tidy_versions(database, settings)
        (before,) = storage.names()
        catalogue.delete(database, "user", "u299")
        tidy_versions(database, settings)
    (after,) = storage.names()
    assert after != before and holders(settings, "u299") == set() != holders(settings, "u298")


def test_an_outage_does_not_bring_a_deleted_users_list_back(trained, tmp_path):
    with running_postgres() as server:
        settings = trained(Settings(home=tmp_path, database_url=server.new_database()))
        with in_process(settings) as api:
            api.act("u2", "drama-1")  # u1 comes from the bundle, and u2 from the database
            assert {api.reply(user)["source"] for user in ("u1", "u2", "u3")} == {"personalized"}
            for user in ("u1", "u2"):
                api.call("DELETE", f"/users/{user}", status=204)
            api.reply("u3")
            server.stop()
            try:
                replies = [api.reply(user, explain=True) for user in ("u1", "u2", "u3")]
            finally:
                server.start()
    assert [(reply["stale"], reply["source"]) for reply in replies] == [
        (True, "popular"),
        (True, "popular"),
        (True, "personalized"),
    ]
