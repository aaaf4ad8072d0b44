from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from kgrec.errors import Conflict, InvalidInput, Unavailable
from kgrec.migrations import HEAD
from kgrec.schema.records import Event
from kgrec.settings import Settings
from kgrec.store import changes, counts, deletions, events, keys, sources, tables
from kgrec.store.database import Database, chunks
from kgrec.store.imports import links
from kgrec.store.migrate import alembic_config


def test_migrations_build_the_declared_schema(database):
    with database.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.schema) == []
        assert ScriptDirectory.from_config(alembic_config(connection)).get_current_head() == HEAD


@contextmanager
def at_schema(settings, revision):
    url = (
        settings.database_url.get_secret_value()
        if settings.database_url
        else f"sqlite:///{settings.folder()}/kgrec.db"
    )
    with closing(Database(url)) as old, old.transaction() as connection:
        command.upgrade(alembic_config(connection), revision)
        yield connection


def test_a_database_from_the_first_schema_opens_whole(settings):
    with at_schema(settings, "0001") as connection:
        for statement in (
            "UPDATE state SET revision = 7",
            "INSERT INTO events (user_id, item_id) VALUES ('ana', 'tea')",
            "INSERT INTO changes VALUES ('user', 'ana', 7, 1), ('item', 'tea', 7, 1)",
        ):
            connection.execute(sa.text(statement))
    with closing(Database.open(settings)) as database:
        events.add(database, [[Event(user_id="bo", item_id="tea")]])
        assert counts.read(database) == (2, 2, 1, 0)
        assert sorted(changes.update_since(database, 6).users) == [("ana", 7), ("bo", 8)]
        assert [event["item_id"] for event in events.newest_first(database, "ana", 5, 0)] == ["tea"]


def test_a_merge_from_the_fourth_schema_still_links_its_visitor(settings):
    with at_schema(settings, "0004") as connection:
        connection.execute(sa.text("INSERT INTO merges VALUES ('ana', 'visitor')"))
    with closing(Database.open(settings)) as database:
        assert list(links.stored(database)) == [("visitor", "ana")]
        assert sources.every(database) == []


def test_users_who_were_deleted_under_the_second_schema_lose_their_triples(settings):
    with at_schema(settings, "0002") as connection:
        for statement in (
            "INSERT INTO users VALUES ('ana', NULL, '{}', '{}', true), ('back', NULL, '{}', '{}', true)",
            "INSERT INTO changes VALUES ('user', 'ana', 1, 0), ('user', 'back', 1, 1), ('item', 'tea', 1, 1)",
            "INSERT INTO triples (identity, head, relation, tail) "
            "VALUES ('a', 'ana', 'writes', 'Ana.example'), ('b', 'back', 'likes', 'tea')",
        ):
            connection.execute(sa.text(statement))
    with closing(Database.open(settings)) as database, database.connect() as connection:
        assert connection.scalars(sa.select(tables.triples.c["head"])).all() == ["back"]
        found = deletions.find(connection, "user", ["ana", "back", "bo"])
    assert {key: (each.is_back, each.had("Ana.example")) for key, each in found.items()} == {
        "ana": (False, True),
        "back": (True, False),
    }


def test_a_newer_schema_is_refused(database, settings):
    with database.connect() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Conflict, match="9999, from a newer kgrec"):
        Database.open(settings)


def test_a_failed_write_leaves_nothing(database):
    with pytest.raises(ZeroDivisionError), database.write() as (connection, revision):
        changes.record(connection, revision, "user", {"ana": 1})
        raise ZeroDivisionError
    assert changes.head(database).revision == 0
    assert changes.changed_users(database, 0) == []


def test_concurrent_writers_get_every_revision_once(database):
    def write(_):
        with database.write() as (_, revision):
            return revision

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(write, range(40))) == list(range(1, 41))


def test_a_read_sees_one_revision(database):
    revision = sa.select(tables.state.c.revision)
    with database.read() as connection:
        assert connection.scalar(revision) == 0
        with database.write():
            pass
        assert connection.scalar(revision) == 0
    assert changes.head(database).revision == 1


def test_replicas_agree_on_generated_keys(database, settings):
    with ThreadPoolExecutor(4) as pool:
        (generated,) = set(pool.map(lambda _: keys.load(database, settings), range(4)))
    assert generated.api != generated.admin
    assert keys.load(database, Settings(api_key="mine")) == ("mine", generated.admin)
    with pytest.raises(InvalidInput, match="must differ"):
        keys.load(database, Settings(api_key="same", admin_key="same"))


def test_sqlite_commits_through_the_drives_cache(sqlite_settings):
    with closing(Database.open(sqlite_settings)) as database, database.connect() as connection:
        assert [connection.scalar(sa.text(f"PRAGMA {name}")) for name in ("synchronous", "fullfsync")] == [
            2,
            1,
        ]


def test_the_home_is_private(sqlite_settings):
    Database.open(sqlite_settings).close()
    assert sqlite_settings.home.stat().st_mode & 0o077 == 0
    assert (sqlite_settings.home / "kgrec.db").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("url", ["mysql://host/db", "not a url", "sqlite://"])
def test_an_unusable_url_is_explained(url):
    with pytest.raises(InvalidInput, match="KGREC_DATABASE_URL"):
        Database(url)


def test_an_unreachable_database_is_explained(tmp_path):
    with pytest.raises(Unavailable, match="database is unavailable"):
        Database.open(Settings(database_url=f"sqlite:///{tmp_path}/missing/folder.db"))


def test_in_lists_hold_every_value_in_few_lengths():
    lengths = set()
    for count in (*range(70), 8_192, 8_193, 20_000):
        pieces = list(chunks(range(count)))
        assert sorted(value for piece in pieces for value in set(piece)) == list(range(count))
        lengths.update(map(len, pieces))
    assert lengths == {1, 2, 4, 8, 16, 32, 64, 128, 4_096, 8_192}
