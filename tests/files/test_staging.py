"""What others see, and may do, while an import is under way. `report` is called between its batches."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event as Flag

import pytest
import sqlalchemy as sa
from support.commands import environment

from kgrec.schema.records import Event, Item, Triple
from kgrec.store import catalogue, changes, counts, events, snapshots, tables, triples
from kgrec.store.imports import restores

FILES = (
    ("events.csv", "event_id,user_id,item_id\n1,ana,tea\n2,bo,tea\n3,cy,jam\n"),
    ("items.csv", "item_id,colour\ntea,green\njam,red\n"),
    ("users.csv", "user_id,age\nbo,3\n"),
    ("triples.csv", "head,relation,tail\ntea,from,Assam\n"),
)
DIES_WHEN_STAGED = """
import os, signal, sys
from pathlib import Path
from kgrec.files.importing import import_paths
from kgrec.files.options import ImportOptions
from kgrec.settings import Settings
from kgrec.store.database import Database

def report(stage, done):
    if (stage, done) == ("Storing", 1):
        os.kill(os.getpid(), signal.SIGKILL)

import_paths(Database.open(Settings()), Settings(), list(map(Path, sys.argv[1:])), ImportOptions(), report)
"""


def once_staged(action):
    return lambda stage, done: action() if (stage, done) == ("Storing", 1) else None


def test_a_killed_import_leaves_nothing_and_can_be_run_again(any_shop):
    paths = [any_shop.write(*file) for file in FILES]
    died = subprocess.run(
        [sys.executable, "-c", DIES_WHEN_STAGED, *paths], env=environment(any_shop.settings)
    )
    assert died.returncode == -signal.SIGKILL
    assert any_shop.row_count(tables.events) == 3
    assert counts.read(any_shop.database) == (0, 0, 0, 0)
    snapshot = snapshots.read(any_shop.database)
    assert (snapshot.user_ids, snapshot.triples, snapshot.item_attributes, snapshot.revision) == (
        [],
        [],
        {},
        0,
    )
    any_shop.load(*paths)
    assert counts.read(any_shop.database) == (3, 3, 2, 1)
    assert sorted(changes.changed_users(any_shop.database, 0)) == [("ana", 1), ("bo", 1), ("cy", 1)]
    any_shop.check_change_log()


@pytest.mark.parametrize("is_cancelled", [True, False])
def test_what_the_api_acknowledged_outlives_an_import_that_staged_it_too(any_shop, is_cancelled):
    def send():
        assert events.add(any_shop.database, [[Event(event_id=1, user_id="ana", item_id="tea")]]) == [1]
        assert triples.add(any_shop.database, [Triple(head="tea", relation="from", tail="Assam")]) == 1
        if is_cancelled:
            raise KeyboardInterrupt

    if is_cancelled:
        with pytest.raises(KeyboardInterrupt):
            any_shop.load(*FILES, report=once_staged(send))
    else:
        any_shop.load(*FILES, report=once_staged(send))
    assert any_shop.events()[-1] == ("ana", "tea")
    assert len(any_shop.events()) == any_shop.row_count(tables.events) == (1 if is_cancelled else 3)
    assert any_shop.triples() == [("tea", "from", "Assam")]
    any_shop.check_change_log()


def test_edits_and_deletions_during_an_import_are_kept(any_shop):
    database = any_shop.database
    events.add(database, [[Event(user_id="bo", item_id="jam")]])

    def edit():
        catalogue.put(database, "item", [Item(item_id="tea", title="Tea")])
        catalogue.delete(database, "item", "jam")
        catalogue.delete(database, "user", "bo")

    any_shop.load(*FILES, report=once_staged(edit))
    assert (any_shop.item("tea")["title"], any_shop.item("tea")["attributes"]) == (
        "Tea",
        {"colour": ["green"]},
    )
    snapshot = snapshots.read(database)
    assert (snapshot.user_ids, list(snapshot.item_attributes)) == (["ana", "cy"], ["tea"])
    any_shop.check_change_log()


def test_a_user_deleted_before_their_rows_are_staged_stays_deleted(shop):
    events.add(shop.database, [[Event(user_id="bo", item_id="jam")]])

    def delete(stage, done):
        if (stage, done) == ("Checking", 0):
            catalogue.delete(shop.database, "user", "bo")

    shop.load(*FILES, report=delete)
    assert shop.events("user_id") == [("ana",), ("cy",)]
    shop.check_change_log()


def test_imports_take_turns(any_shop):
    is_waiting, second = Flag(), []
    path = any_shop.write("again.csv", FILES[0][1])

    def start_another():
        second.append(
            pool.submit(any_shop.load, path, report=lambda stage, _: "Waiting" in stage and is_waiting.set())
        )
        assert is_waiting.wait(30)

    with ThreadPoolExecutor(1) as pool:
        any_shop.load(FILES[0], report=once_staged(start_another))
    assert str(second[0].result().outcomes["interactions"]) == "0 added, 3 unchanged"


def test_cancelling_between_batches_removes_the_staged_ones(shop):
    def cancel(stage, done):
        if stage == "Storing":
            assert shop.row_count(tables.events) == 100_000
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        shop.load("user_id,item_id\n" + "a,b\n" * 250_000, report=cancel)
    assert shop.row_count(tables.events) == 0


def test_an_undo_lets_writes_in_and_the_next_turn_finishes_one_that_was_stopped(any_shop, monkeypatch):
    any_shop.load("item_id,title\n" + "".join(f"{n},old\n" for n in range(3)))
    summary = any_shop.load("item_id,title\n" + "".join(f"{n},new\n" for n in range(5)))
    revert, titles = restores._revert_records, sa.select(tables.items.c.title).order_by("item_id")

    def fail_after_one(*given):
        monkeypatch.setattr(restores, "_revert_records", lambda *_: 1 / 0)
        return revert(*given)

    monkeypatch.setattr(restores, "BATCH_RECORDS", 2)
    monkeypatch.setattr(restores, "_revert_records", fail_after_one)
    with pytest.raises(ZeroDivisionError):
        any_shop.undo(summary)
    assert any_shop.select(titles) == [("old",)] * 2 + [("new",)] * 3
    monkeypatch.undo()
    catalogue.put(any_shop.database, "item", [Item(item_id=4, title="mine")])
    any_shop.load(FILES[0])
    assert any_shop.select(titles) == [("old",)] * 3 + [("mine",)]
