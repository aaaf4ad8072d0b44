"""Jobs run in this process, so that each test pays for no start-up."""

import time

import pytest
from support.servers import wait_until
from support.service import in_process, started
from support.trained import bundle_copy, publish_again
from support.world import favourite, genre_of, planted_events

from kgrec.bundle.parts import DATA, KDGAT, RATINGS
from kgrec.bundle.storage import Storage, name_of
from kgrec.schema.records import Event
from kgrec.store import catalogue, events, jobs, versions
from kgrec.store.database import Database
from kgrec.training.worker import housekeeping
from kgrec.training.worker.housekeeping import Housekeeping, remove_leftovers, tidy_versions
from kgrec.training.worker.job import run_job
from kgrec.training.worker.triggers import Triggers

QUICK = {"only": "ranking", "settings": {"steps": 8}}
DAY = 86_400


@pytest.fixture
def store(shop):
    database = Database.open(shop.settings)
    yield database
    database.close()


def work(database, settings):
    lease = jobs.claim(database, 600)
    run_job(database, settings, lease)
    return jobs.get(database, lease.job_id)


def due(database, settings, days_later=0, **changes):
    found = Triggers(database, settings.model_copy(update=changes)).due(time.time() + days_later * DAY)
    return found and (found[0], found[1].warm_start)


def test_a_requested_job_shows_its_curves_and_activates_even_a_worse_model(api, database):
    job = api.post("/admin/retrain", QUICK, status=202)
    assert (job["state"], api.post("/admin/retrain", QUICK, status=202)["id"]) == ("queued", job["id"])
    work(database, api.settings)
    done = api.get(f"/admin/jobs/{job['id']}")
    assert (done["state"], done["progress"], done["result"]) == (
        "succeeded",
        1,
        {"activated": True, "version": 2},
    )
    assert [step for step, _ in done["curves"]["validation ndcg@10"]] == list(range(1, 9))
    assert done["curves"]["loss"][0][1] > done["curves"]["loss"][-1][1]
    new, old = api.get("/admin/models")["models"]
    assert (new["active"], old["active"], new["events"], new["data_revision"]) == (True, False, 3300, 5)
    assert (
        new["settings"]["request"]["settings"] == {"steps": 8}
        and new["timings"]["total"] > new["timings"]["kdgat"]
    )
    assert 0 < new["metrics"]["kdgat_ndcg@10"] < 1
    assert api.wait_for_version(2)
    assert (
        api.post("/ratings/predict", {"user_id": "u1", "item_id": "drama-1"})["source"] == "personalized"
    )  # carried over


def test_a_job_that_loses_its_lease_at_the_last_moment_publishes_nothing(shop, store, monkeypatch):
    job, save = shop.post("/admin/retrain", QUICK, status=202), Storage.save
    monkeypatch.setattr(
        Storage, "save", lambda *given: shop.call("DELETE", f"/admin/jobs/{job['id']}") and save(*given)
    )
    assert work(store, shop.settings).state == "cancelled"
    assert [version.version for version in versions.newest_first(store)] == [1]
    storage = Storage(shop.settings)
    for hours, bundles in ((0, 2), (0.5, 2), (1, 1)):  # the bundle that it left goes once it cannot be in use
        remove_leftovers(store, shop.settings, time.time() + hours * 3600)
        assert len(storage.names()) == bundles
    assert storage.open(versions.active(store).checksum)


def test_training_starts_when_there_is_data_and_no_model_and_a_failure_is_not_repeated(database, settings):
    assert due(database, settings) is None
    events.add(database, [planted_events(range(20))])
    assert due(database, settings) == ("first data", False)
    Triggers(database, settings.model_copy(update={"auto_train": False})).queue_if_due()
    assert jobs.unfinished(database) == []
    for _ in range(2):
        Triggers(database, settings).queue_if_due()
    assert len(jobs.unfinished(database)) == 1
    jobs.fail(database, jobs.claim(database, 30), "no")
    assert due(database, settings, days_later=2) is None
    events.add(database, [planted_events(range(20, 30))])
    assert due(database, settings) == ("new events", False)


def test_retraining_starts_on_schedule_or_after_enough_events(shop, store):
    yearly = {"retrain_cron": "0 0 29 2 *"}
    assert due(store, shop.settings, days_later=2) is None  # nothing has changed
    events.add(store, [planted_events(range(300, 314))])  # 154 events, where 5% is 165
    assert due(store, shop.settings, **yearly) is None
    assert due(store, shop.settings, days_later=1) == ("schedule", False)
    assert due(store, shop.settings, days_later=1, retrain_cron="off") is None
    assert due(store, shop.settings, retrain_events=154, **yearly) == ("new events", True)
    events.add(store, [planted_events([314])])
    assert due(store, shop.settings, **yearly) == ("new events", True)
    assert due(store, shop.settings, retrain_events=0, **yearly) is None
    events.add(store, [planted_events(range(315, 400))])
    assert due(store, shop.settings, **yearly) == ("new events", False)  # too many for a warm start


def test_an_automatic_warm_start_learns_new_items_in_fewer_steps(shop, store):
    newcomers = planted_events(range(300, 330))
    extra = [Event(user_id=f"u{n}", item_id="horror-new", rating=5) for n in range(0, 300, 12)]
    events.add(store, [newcomers + extra])
    Triggers(store, shop.settings.model_copy(update={"retrain_cron": "off"})).queue_if_due()
    job = work(store, shop.settings)
    assert (job.trigger, job.request["warm_start"], job.result["activated"]) == ("new events", True, True)
    assert job.progress["curves"]["validation ndcg@10"][-1][0] == 6
    assert (
        versions.active(store).metrics["auto_ndcg@10"]
        > 0.95 * versions.active(store).metrics["active_ndcg@10"]
        > 0.3 * 30 / 55  # the other 25 held-out events are on the new item, which neither version saw
    )
    assert shop.wait_for_version(2) and "horror-new" in shop.top("u6", model="kdgat")
    assert {genre_of(item) for item in shop.top("u301", model="kdgat")} == {favourite("u301")}


def test_an_automatic_model_that_is_worse_is_not_activated_or_refitted(shop, store):
    for n in range(300):  # what the active version learned from is gone
        catalogue.delete(store, "user", f"u{n}")
    events.add(
        store, [[event for event in planted_events(range(300, 400)) if event.order_id[-2:] in ("/1", "/2")]]
    )
    jobs.enqueue(store, "train", {"only": "ranking"}, "schedule")
    job = work(store, shop.settings)
    assert (job.state, job.result["activated"], job.progress["stage"]) == (
        "succeeded",
        False,
        "Comparing with the active version",
    )
    assert "neither trained on" in job.result["reason"] and versions.active(store).version == 1
    tidy_versions(store, shop.settings)  # leaves the active version with no users at all
    with in_process(shop.settings) as restarted:
        assert {genre_of(item) for item in restarted.top("u301", k=5)} == {favourite("u301")}
        assert restarted.get("/users/u301/similar", admin=True)["users"] == []
        assert (
            1 <= restarted.post("/ratings/predict", {"user_id": "u301", "item_id": "drama-1"})["rating"] <= 5
        )


def test_a_rollback_holds_until_someone_asks_for_another_version(shop, store):
    publish_again(shop.settings)
    events.add(store, [planted_events(range(300, 330))])
    queued = jobs.enqueue(store, "train", QUICK, "schedule")
    assert shop.post("/admin/models/1/activate")["held"]
    assert jobs.get(store, queued.id).state == "cancelled"
    events.add(store, [planted_events(range(330, 400))])
    assert shop.wait_for_version(1) and due(store, shop.settings, days_later=9) is None
    assert not shop.post("/admin/models/2/activate")["held"]
    assert shop.wait_for_version(2) and due(store, shop.settings, days_later=9)
    shop.post("/admin/models/9/activate", status=404)


def test_a_training_that_was_asked_for_before_a_rollback_does_not_undo_it(shop, store):
    publish_again(shop.settings)
    before = shop.post("/admin/retrain", QUICK, status=202)
    shop.post("/admin/models/1/activate")
    assert shop.post("/admin/retrain", QUICK, status=202)["id"] != before["id"]
    result, models = work(store, shop.settings).result, shop.get("/admin/models")
    assert (result["activated"], result["version"]) == (False, 3) and "rolled back" in result["reason"]
    assert (models["active"], models["held"], len(models["models"])) == ("1", True, 3)
    assert work(store, shop.settings).result == {"activated": True, "version": 4}


def test_a_version_whose_files_are_missing_cannot_be_activated(shop):
    checksum, folder = bundle_copy(shop.settings, copy=1)
    publish_again(shop.settings, checksum=checksum)
    shop.post("/admin/models/1/activate")
    next(folder.glob("*.npy")).unlink()
    assert "missing or damaged" in shop.post("/admin/models/2/activate", status=409)["detail"]
    assert shop.get("/admin/models")["active"] == shop.get("/overview")["model_version"] == "1"


def test_the_train_command_waits_for_a_workers_training(shop, store):
    jobs.enqueue(store, "train", QUICK)
    lease = jobs.claim(store, 600)
    with started(shop.settings, "train", "--only", "ranking", "--set", "steps=8") as command:
        wait_until(lambda: "Waiting for another training" in command.log.read_text(), 180)
        run_job(store, shop.settings, lease)
        assert command.wait(180) == 0
    assert "Version 3 is active" in command.log.read_text()


def test_old_versions_are_pruned_but_never_one_in_use(shop, store, monkeypatch):
    for copy in (1, 2):
        publish_again(shop.settings, checksum=bundle_copy(shop.settings, copy=copy)[0])
    shop.post("/admin/models/1/activate")

    def kept():
        tidy_versions(store, shop.settings.model_copy(update={"keep_versions": 1}))
        assert sorted(Storage(shop.settings).names()) == sorted(
            name_of(v.checksum) for v in versions.newest_first(store) if v.checksum
        )
        return [model["version"] for model in shop.get("/admin/models")["models"] if not model["pruned"]]

    assert kept() == ["3", "2", "1"]  # a process may still be serving 2
    monkeypatch.setattr(housekeeping, "SWAP_SECONDS", 0)
    assert kept() == ["3", "1"]
    shop.post("/admin/models/2/activate", status=409)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_deleted_user_is_erased_from_every_kept_bundle(sqlite_settings, trained, preset):
    settings = trained(sqlite_settings, preset)
    database, storage = Database.open(settings), Storage(settings)

    def holders():
        found = storage.open(versions.active(database).checksum).parts
        return {
            name: b"u299" in part.arrays["user_ids_utf8"].tobytes()
            for name, part in found.items()
            if name in (DATA, KDGAT, RATINGS)
        }

    with in_process(settings) as api:
        before = api.reply("u7", model="kdgat"), api.reply("u7")
        api.call("DELETE", "/users/u299", status=204)
        api.act("u299", "drama-1")  # coming back does not undo it
        api.act("u8", "drama-1")
        assert all(holders().values())
        tidy_versions(database, settings)
        assert not any(holders().values()) and len(storage.names()) == 1
        assert len(storage.open(versions.active(database).checksum).parts[DATA].arrays["items"]) == 3300 - 11
        assert (api.reply("u7", model="kdgat"), api.reply("u7")) == before
    with in_process(settings) as restarted:
        assert (restarted.reply("u7", model="kdgat"), restarted.reply("u7")) == before


def test_an_upload_is_imported_as_a_job(empty_api, database):
    def upload(files, options="{}", status=202):
        headers = {"Authorization": f"Bearer {empty_api.keys.admin}"}
        reply = empty_api.client.post(
            "/admin/import", files=[("file", f) for f in files], data={"options": options}, headers=headers
        )
        assert reply.status_code == status, reply.text
        return work(database, empty_api.settings) if status == 202 else reply.json()["detail"]

    log, items = ("../../log.csv", b"Kunde;SKU\nana;tea\n"), ("items.csv", b"item_id,title\ntea,Green tea\n")
    failed = upload([items, ("log.csv", b"user_id,item_id,rating\nana,tea,4\nbo,tea,four\n")])
    assert (failed.state, empty_api.top("bo")) == ("failed", [])
    assert "log.csv" in failed.error and "line 3" in failed.error
    assert upload([log], '{"columns": {"who": "x"}}', status=422).startswith("options: columns: 'who'")
    assert "1 added" in upload([log, items], '{"columns": {"user_id": "Kunde"}}').result["text"]
    assert empty_api.reply("bo")["items"] == [{"item_id": "tea", "title": "Green tea", "score": 1}]
    Housekeeping(database, empty_api.settings).run_if_due(after_job="import")
    assert not list(empty_api.settings.home.parent.rglob("*.csv"))
