"""What a managed PostgreSQL does to its clients: it pools their sessions, and ends the idle ones."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from kgrec.errors import Unavailable
from kgrec.files.importing import import_paths
from kgrec.files.options import ImportOptions
from kgrec.schema.records import Event
from kgrec.store import counts, events, locks
from kgrec.store.database import Database
from kgrec.store.watch import open_watch
from kgrec.training.worker.housekeeping import tidy_versions

on_postgresql = pytest.mark.parametrize("settings", ["postgresql", "pgbouncer"], indirect=True)


def as_admin(postgres, database, statement):
    with psycopg.connect(f"{postgres.url}/postgres", autocommit=True) as admin:
        admin.execute(statement.format(name=database.url.database))


def end_sessions(postgres, database):
    ending = "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE datname = '{name}'"
    as_admin(postgres, database, ending)


def run_import(database, settings, once_staged):
    (path := settings.folder() / "log.csv").write_text("user_id,item_id\nana,tea\nbo,tea\n")
    import_paths(
        database, settings, [path], ImportOptions(), lambda *now: now == ("Storing", 1) and once_staged()
    )


def is_free(database):
    with locks.attempt(database, "import") as check:
        return check is not None


def test_housekeeping_leaves_a_running_import_alone_and_the_lock_is_then_free(database, settings):
    with closing(Database.open(settings)) as other:
        run_import(database, settings, lambda: [tidy_versions(other, settings) for _ in range(4)])
        assert counts.read(other).events == 2
        assert all(is_free(other) for _ in range(4))


@on_postgresql
def test_an_import_outlasts_the_servers_idle_timeouts(postgres, database, settings):
    for name in ("idle_session_timeout", "idle_in_transaction_session_timeout"):
        as_admin(postgres, database, f"ALTER DATABASE {{name}} SET {name} = '2s'")
    end_sessions(postgres, database)

    def idle():
        time.sleep(2.5)
        assert not is_free(database)

    run_import(database, settings, idle)
    assert counts.read(database).events == 2


@on_postgresql
def test_an_import_that_lost_its_lock_stores_nothing(postgres, database, settings):
    with pytest.raises(Unavailable, match="import lock was lost"):
        run_import(database, settings, lambda: end_sessions(postgres, database))
    assert counts.read(database).events == 0 and is_free(database)


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_the_first_write_after_an_idle_disconnect_works(postgres, database):
    end_sessions(postgres, database)
    assert events.add(database, [[Event(user_id="ana", item_id="tea")]]) == [1]


def test_many_clients_repeat_their_queries(database):
    async def watch_often():
        watch = open_watch(database)
        answers = [await watch.revision() for _ in range(20)]
        await watch.close()
        return answers

    def client(number):
        for _ in range(12):
            events.add(database, [[Event(user_id=number, item_id="tea")]])
        return all(asyncio.run(watch_often()))

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(client, range(3)))
    assert counts.read(database).events == 36


def test_the_urls_own_timeouts_count(postgres):
    with closing(Database(f"{postgres.url}/postgres?connect_timeout=17")) as opened, opened.connect() as used:
        given = used.connection.driver_connection.info.get_parameters()
    assert (given["connect_timeout"], given["keepalives_idle"]) == ("17", "10")
