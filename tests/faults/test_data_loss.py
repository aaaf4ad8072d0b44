"""Changes of storage under a running home: a failover, and a new place for bundles."""

import fcntl
import os
import shutil
import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import psycopg
import pytest
from pydantic import SecretStr
from support.servers import wait_until
from support.service import in_process
from support.trained import bundle_copy, publish_again

from kgrec.bundle.format import MANIFEST, Part
from kgrec.bundle.storage import Storage
from kgrec.live.state import Live
from kgrec.schema.records import Item
from kgrec.store import catalogue, tables
from kgrec.store.database import Database


@contextmanager
def failover(settings, postgres, missed_writes):
    """What is written inside is lost: a replica from before takes over, which has had writes of its own."""
    if settings.database_url:
        name = settings.database_url.get_secret_value().rpartition("/")[2]
        url = f"{postgres.url}/{name}_replica"

        def run_alone(*statements):
            with psycopg.connect(f"{postgres.url}/postgres", autocommit=True) as admin:
                admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
                admin.execute(
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name]
                )
                for statement in (*statements, f"ALTER DATABASE {name} ALLOW_CONNECTIONS true"):
                    admin.execute(statement)

        run_alone(f"CREATE DATABASE {name}_replica TEMPLATE {name}")
    else:
        primary, replica = settings.home / "kgrec.db", settings.home / "replica.db"
        url = f"sqlite:///{replica}"
        copy(primary, replica)
    yield
    with closing(Database(url)) as database:
        for number in range(missed_writes):
            catalogue.put(database, "item", [Item(item_id=f"new-{number}", available=False)])
    if settings.database_url:
        run_alone(f"DROP DATABASE {name}", f"ALTER DATABASE {name}_replica RENAME TO {name}")
    else:
        copy(replica, primary)


def copy(source, target):
    with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(target)) as other:
        original.backup(other)


@pytest.mark.parametrize("missed_writes", [1, 5], ids=["same revision", "later revision"])
def test_a_failover_is_noticed_although_writes_go_on(empty_api, postgres, missed_writes):
    api = empty_api
    api.act("ana", "tea", "jam")
    api.call("PATCH", "/items", [{"item_id": "tea", "available": False}])
    with failover(api.settings, postgres, missed_writes):
        restock = [{"item_id": "tea", "available": True}]
        wait_until(lambda: api.request("PATCH", "/items", restock).is_success)
        wait_until(lambda: "tea" in api.top("bo"))

    def is_current():
        reply = api.reply("bo")
        assert reply.get("stale") or [item["item_id"] for item in reply["items"]] == ["jam"]
        return not reply.get("stale")

    wait_until(is_current)


def test_only_a_follower_that_fell_behind_the_journal_loads_again(database, settings):
    def write(forget):
        catalogue.put(database, "item", [Item(item_id="tea")])
        if forget:
            with database.connect() as connection:
                connection.execute(tables.journal.delete())

    live, diverged = Live.open(database, settings), []
    for forget in (True, False, True):  # the first stands for a long load
        write(forget)
        live.apply(live.read_changes())
        diverged.append(live.has_diverged)
    assert diverged == [False, False, True]


@pytest.mark.parametrize("scheme", ["memory://", ""], ids=["remote", "shared folder"])
def test_versions_from_before_a_bundle_store_are_kept_and_shared(sqlite_settings, trained, tmp_path, scheme):
    before = trained(sqlite_settings)
    publish_again(before, checksum=bundle_copy(before, copy=1)[0])
    names = sorted(Storage(before).names())
    settings = before.model_copy(update={"bundle_url": SecretStr(f"{scheme}{tmp_path}/store")})
    storage = Storage(settings)
    with in_process(settings) as api:
        assert (right := api.reply("u1"))["model_version"] == "2"
        wait_until(lambda: all(storage.files.exists(f"{storage.root}/{name}/{MANIFEST}") for name in names))
    assert sorted(Storage(before).names()) == names and len(names) == 2

    shutil.rmtree(before.folder("bundles"))  # as on another machine
    with in_process(settings) as api:
        api.post("/admin/models/1/activate")
        api.wait_for_version(1)
        assert api.reply("u1")["items"] == right["items"]


def test_a_bundle_is_flushed_through_the_drives_cache_where_fsync_is_not_enough(sqlite_settings, monkeypatch):
    """This stands in for macOS."""
    flushed = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(
        fcntl, "fcntl", lambda file, command: flushed.append((os.fstat(file).st_ino, command))
    )
    storage = Storage(sqlite_settings)
    folder = storage.open(storage.save({"part": Part({"zeros": np.zeros(1)})})).folder
    assert flushed == [(path.stat().st_ino, 51) for path in (folder, folder.parent)]
