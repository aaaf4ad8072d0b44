import shutil
from contextlib import closing

import pytest
import sqlalchemy as sa
from support.commands import kgrec
from support.servers import wait_until
from support.service import in_process
from support.traffic import Ledger, repeating
from support.trained import bundle_copy, publish_again

from kgrec.bundle.storage import Storage, name_of
from kgrec.errors import Conflict
from kgrec.schema.records import Event
from kgrec.settings import Settings
from kgrec.store import backups, catalogue, events, jobs, tables, versions
from kgrec.store.database import Database
from kgrec.training.worker.housekeeping import tidy_versions


def quietly(stage, done):
    pass


def test_a_backup_taken_while_running_restores_whole_on_the_other_database(
    settings, trained, tmp_path, postgres
):
    ledger, backup = Ledger(), tmp_path / "backups" / "monday"
    with in_process(trained(settings)) as api:
        api.act("u1", api.top("u1")[0])
        right, keys = api.reply("u1"), api.keys
        with repeating(lambda: ledger.send(api), pause=0.05):
            wait_until(lambda: len(ledger.acknowledged) > 5)
            before = ledger.acknowledged[:]
            kgrec(settings, "backup", backup)
    assert backup.stat().st_mode & 0o077 == 0 and list(backup.parent.iterdir()) == [backup]

    url = None if settings.database_url else postgres.new_database()
    restored = Settings(home=tmp_path / "restored", database_url=url)
    assert kgrec(restored, "restore", backup).stdout.startswith("Restored 3,")
    with in_process(restored) as api:
        assert (api.reply("u1"), api.keys) == (right, keys)
        assert api.act("u1", first := right["items"][0]["item_id"])["stored"] == 1
        assert first not in api.top("u1")
    ledger.check(restored, before)


def test_every_row_and_counter_comes_back_and_nothing_is_overwritten(database, settings, tmp_path, postgres):
    def contents(of):
        kept = set(tables.schema.tables.values()) - {tables.journal, tables.audit_log, tables.jobs}
        with of.connect() as connection:
            return {table.name: sorted(map(repr, connection.execute(sa.select(table)))) for table in kept}

    events.add(
        database, [[Event(user_id=name, item_id="t\\ea", rating=1 / 3) for name in ("Åsa", "bo", "cy")]]
    )
    catalogue.delete(database, "user", "bo")
    with database.connect() as connection:  # as a sweep does
        connection.execute(sa.delete(tables.events).where(tables.events.c.id == 3))
    jobs.enqueue(database, "train", {"settings": {"a\tb": None}})
    backups.back_up(database, settings, tmp_path / "backup", quietly)
    with pytest.raises(Conflict, match="not empty"):
        backups.back_up(database, settings, tmp_path / "backup", quietly)
    with pytest.raises(Conflict, match="has data already"):
        backups.restore(database, settings, tmp_path / "backup", quietly)

    for number, url in enumerate((None, postgres.new_database())):
        fresh = Settings(home=tmp_path / str(number), database_url=url)
        with closing(Database.open(fresh)) as restored:
            backups.restore(restored, fresh, tmp_path / "backup", quietly)
            assert contents(restored) == contents(database)
            assert (jobs.get(restored, 1).state, jobs.enqueue(restored, "train", {}).id) == ("cancelled", 2)
            events.add(restored, [[Event(user_id="di", item_id="jam")]])
            with restored.connect() as connection:
                assert connection.scalar(sa.select(sa.func.max(tables.events.c.id))) == 4


def test_a_scrub_during_a_backup_leaves_nothing_of_the_user_in_it(
    sqlite_settings, trained, tmp_path, holders
):
    settings, backup, erased = trained(sqlite_settings), Settings(home=tmp_path / "backup"), []
    add = Storage.add

    def add_and_erase(*given):
        add(*given)
        if not erased:
            erased.append(catalogue.delete(database, "user", "u299"))
            tidy_versions(database, settings)

    with closing(Database.open(settings)) as database, pytest.MonkeyPatch.context() as patch:
        patch.setattr(Storage, "add", add_and_erase)
        assert backups.back_up(database, settings, backup.home, quietly) == []
        assert Storage(backup).names() == [name_of(versions.active(database).checksum)]
    assert holders(backup, "u299") == set() and holders(backup, "u298")


def test_a_version_whose_files_are_lost_does_not_stop_a_backup(sqlite_settings, trained, tmp_path):
    checksum, folder = bundle_copy(settings := trained(sqlite_settings), copy=1)
    publish_again(settings, checksum=checksum)
    shutil.rmtree(folder)
    assert "version 2 are missing" in kgrec(settings, "backup", tmp_path / "backup").stderr
    assert len(Storage(Settings(home=tmp_path / "backup")).names()) == 1
