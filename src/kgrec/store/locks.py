"""Locks that every process of one database sees, and that the system takes back from one that dies."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal

import sqlalchemy as sa
from filelock import FileLock, Timeout

from kgrec.errors import Unavailable

from .database import MIGRATION_LOCK, Database

Name = Literal["import", "train"]
Check = Callable[[], None]  # raises `Unavailable` if the lock has been lost

NUMBERS: dict[Name, int] = {"import": MIGRATION_LOCK + 1, "train": MIGRATION_LOCK + 2}
PING_SECONDS, RETRY_SECONDS = 0.5, 0.2
# For this transaction alone: it may last for hours, but ends once its machine has been silent for a minute.
OWN_TIMEOUTS = """
    SELECT set_config(name, CASE name WHEN 'transaction_timeout' THEN '0' ELSE '1min' END, true)
    FROM pg_settings WHERE name IN ('transaction_timeout', 'idle_in_transaction_session_timeout')
"""


@contextmanager
def hold(database: Database, name: Name, while_waiting: Callable[[], None]) -> Iterator[Check]:
    """Wait for the lock, hold it and yield its check. `while_waiting` gives up by raising."""
    while True:
        with attempt(database, name) as check:
            if check:
                yield check
                return
        while_waiting()
        time.sleep(RETRY_SECONDS)


@contextmanager
def attempt(database: Database, name: Name) -> Iterator[Check | None]:
    """Hold the lock and yield its check, or yield None at once if another has it."""
    with (_file_lock if database.is_sqlite else _transaction_lock)(database, name) as check:
        yield check


@contextmanager
def _file_lock(database: Database, name: Name) -> Iterator[Check | None]:
    lock = FileLock(f"{database.url.database}.{name}.lock", blocking=False)
    with suppress(Timeout):
        lock.acquire()
    try:
        yield (lambda: None) if lock.is_locked else None
    finally:
        lock.release()


@contextmanager
def _transaction_lock(database: Database, name: Name) -> Iterator[Check | None]:
    """A pooler gives each transaction to any session, so the lock belongs to one that stays open."""
    in_use, ended = threading.Lock(), threading.Event()

    def check() -> None:
        try:
            with in_use:
                connection.exec_driver_sql("SELECT 1")
        except sa.exc.SQLAlchemyError as error:
            raise Unavailable(f"The database is unavailable: the {name} lock was lost") from error

    def keep_alive() -> None:
        with suppress(Unavailable):
            while not ended.wait(PING_SECONDS):
                check()

    pings = threading.Thread(target=keep_alive, daemon=True)
    with database.connect() as connection:
        try:
            connection.exec_driver_sql("BEGIN ISOLATION LEVEL READ COMMITTED")  # which holds no vacuum back
            connection.exec_driver_sql(OWN_TIMEOUTS)
            is_ours = connection.scalar(sa.select(sa.func.pg_try_advisory_xact_lock(NUMBERS[name])))
            pings.start()
            yield check if is_ours else None
        finally:
            ended.set()
            if pings.is_alive():
                pings.join()
            with suppress(sa.exc.DBAPIError):  # a lost session holds no locks
                connection.rollback()
