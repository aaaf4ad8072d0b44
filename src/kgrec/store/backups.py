"""A backup is a folder with a SQLite database and its bundles, whichever database it was taken from."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import sqlalchemy as sa

from kgrec.bundle import format
from kgrec.bundle.storage import Storage, StoreUnavailable, flush, name_of
from kgrec.errors import Conflict, InvalidInput, Unavailable
from kgrec.settings import Isolated, Settings

from . import audit, jobs, tables, versions
from .bulk import PAGE, as_stored, bulk_insert
from .database import SQLITE_FILE, Database, keep_writers_out

Report = Callable[[str, float], None]

SQLITE_SEQUENCES = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))


def back_up(database: Database, settings: Settings, folder: Path, report: Report) -> list[int]:
    """Write one revision and its bundles to a new folder. Return the versions whose files were not whole."""
    if folder.exists() and any(folder.iterdir()):
        raise Conflict(f"{folder} is not empty; name a new folder for each backup.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    # The folder gets its name last, so that one which has it is whole.
    with tempfile.TemporaryDirectory(prefix=f"{folder.name}.partial-", dir=folder.parent) as partial:
        backup = Isolated(home=Path(partial, "backup"))
        bundles, copied = Storage(backup), dict[str, bool]()
        with closing(Database.open(backup)) as copy:
            named = versions.checksums(database)
            while True:  # until no training or scrub has brought a bundle in between
                copied |= _copy_bundles(
                    named - copied.keys(), Storage(settings).whole_folder, bundles, report
                )
                with database.read() as source:
                    named = set(source.scalars(versions.CHECKSUMS))
                    if named <= copied.keys():
                        with copy.transaction() as target:
                            _copy_tables(source, target, report)
                        break
            lost = _versions_left_out(copy, copied)
        for checksum in copied.keys() - named:  # it may hold a user who has been erased since
            bundles.delete(name_of(checksum))
        (backup.home / f"{SQLITE_FILE}.lock").unlink(missing_ok=True)
        backup.home.replace(folder)
    flush(folder.parent)
    return lost


def restore(database: Database, settings: Settings, folder: Path, report: Report) -> list[int]:
    """Fill an empty database and its bundle store. Return the versions whose files were not whole."""
    if not (folder / SQLITE_FILE).is_file():
        raise InvalidInput(f"{folder} is not a backup: it has no {SQLITE_FILE}.")
    with database.connect() as connection:
        _check_is_empty(connection)

    def whole_folder(checksum: str) -> Path:
        return format.verified(folder / "bundles" / name_of(checksum), checksum)

    # Opening migrates an earlier release's database, so it opens a copy.
    with tempfile.TemporaryDirectory(dir=settings.folder("exporting")) as scratch:
        for path in folder.glob(f"{SQLITE_FILE}*"):
            shutil.copyfile(path, Path(scratch, path.name))
        with closing(Database.open(Isolated(home=Path(scratch)))) as backup:
            copied = _copy_bundles(versions.checksums(backup), whole_folder, Storage(settings), report)
            with backup.read() as source, database.transaction() as target:
                _check_is_empty(target)
                _copy_tables(source, target, report)
                jobs.cancel_all(target, "A backup holds no uploads or checkpoints.")
                audit.record(target, "restored", "a backup")
    return _versions_left_out(database, copied)


def _check_is_empty(connection: sa.Connection) -> None:
    if keep_writers_out(connection) or connection.scalar(sa.select(sa.func.max(tables.imports.c.id))):
        raise Conflict("This home has data already; restore into a new home, with an empty database.")


def _copy_bundles(
    checksums: set[str], whole_folder: Callable[[str], Path], storage: Storage, report: Report
) -> dict[str, bool]:
    """Return whether each was whole. One that is not stops nothing, since a training replaces it."""
    copied = dict.fromkeys(checksums, False)
    for done, checksum in enumerate(checksums):
        report("Copying models", done / len(checksums))
        try:
            folder = whole_folder(checksum)
        except StoreUnavailable:
            raise
        except (Unavailable, FileNotFoundError):
            continue
        with suppress(FileNotFoundError):  # a scrub has just replaced it
            storage.add(folder, checksum)
            copied[checksum] = True
    return copied


def _versions_left_out(database: Database, copied: dict[str, bool]) -> list[int]:
    return [v.version for v in versions.newest_first(database) if v.checksum and not copied[v.checksum]]


def _copy_tables(source: sa.Connection, target: sa.Connection, report: Report) -> None:
    for done, table in enumerate(tables.schema.sorted_tables):
        report("Copying data", done / len(tables.schema.tables))
        target.execute(sa.delete(table))
        if table is tables.journal:  # a short cut through the last minute, which may name erased users
            continue
        query = sa.select(*map(as_stored, table.c)).execution_options(yield_per=PAGE)
        for page in source.execute(query).partitions():
            bulk_insert(target, table, table.c.keys(), page)
        # Versions remember the last event that they trained on, so no deleted row's number may come again.
        if (serial := table.autoincrement_column) is not None:
            highest = target.scalar(sa.select(sa.func.max(serial))) or 0
            _number_after(target, serial, max(highest, _last_number(source, serial) or 0))


def _last_number(connection: sa.Connection, serial: sa.Column[int]) -> int | None:
    if connection.dialect.name == "sqlite":
        name, number = SQLITE_SEQUENCES.c
        return connection.scalar(sa.select(number).where(name == serial.table.name))
    sequence = connection.scalar(sa.select(sa.func.pg_get_serial_sequence(serial.table.name, serial.name)))
    return connection.exec_driver_sql(f"SELECT last_value FROM {sequence} WHERE is_called").scalar()


def _number_after(connection: sa.Connection, serial: sa.Column[int], last: int) -> None:
    if connection.dialect.name == "sqlite":
        connection.execute(sa.delete(SQLITE_SEQUENCES).where(SQLITE_SEQUENCES.c.name == serial.table.name))
        connection.execute(sa.insert(SQLITE_SEQUENCES).values(name=serial.table.name, seq=last))
    else:
        sequence = sa.func.pg_get_serial_sequence(serial.table.name, serial.name)
        connection.execute(sa.select(sa.func.setval(sequence, last + 1, False)))
