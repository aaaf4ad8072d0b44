"""Times `kgrec import` against the database's own bulk load, while another process reads and writes.

    python benchmarks/import_size.py --events 10000000 [--postgres postgresql://user@host/empty_database]

Both loads read the same generated CSV into a table with the same three indexes: a serial key, a unique key
for each event, and the user. The bulk load is `sqlite3 .import` or `psql \\copy`, which must be installed.
"""

import argparse
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from measuring import measured

from kgrec.schema.records import Event
from kgrec.settings import Settings
from kgrec.store import counts, events
from kgrec.store.database import Database
from kgrec.store.histories import load_users

INDEXES = """
CREATE UNIQUE INDEX bulk_by_identity ON bulk (timestamp, user_id, item_id, rating);
CREATE INDEX bulk_by_user ON bulk (user_id);
"""
# A year of events, 20 for each user on average and skewed towards popular items, in time or user order.
GENERATE = """
COPY (
    SELECT 'u' || hash(i, 1) % {users} AS user_id,
           'i' || floor(100000 * (hash(i, 2) % 1000003 / 1000003) ** 3)::INTEGER AS item_id,
           1 + hash(i, 3) % 5 AS rating,
           1700000000 + i * 31536000 // {events} AS timestamp
    FROM range({events}) numbers(i) ORDER BY {order}
) TO '{path}'
"""


def sqlite_bulk_load(path):
    # The shell cannot fill some columns of a table, so the serial key is SQLite's own rowid.
    table = "CREATE TABLE bulk (user_id TEXT, item_id TEXT, rating DOUBLE, timestamp DOUBLE);"
    schema = f"PRAGMA journal_mode=WAL; {table} {INDEXES}"
    return measured(["sqlite3", path.with_name("bulk.db"), schema, f".import --csv --skip 1 '{path}' bulk"])


def postgres_bulk_load(path, url):
    table = """CREATE TABLE bulk (
        id BIGSERIAL PRIMARY KEY, user_id TEXT COLLATE "C", item_id TEXT COLLATE "C",
        rating FLOAT, timestamp FLOAT
    );"""
    copy = f"\\copy bulk (user_id, item_id, rating, timestamp) FROM '{path}' CSV HEADER"
    figures = measured(["psql", url, "-v", "ON_ERROR_STOP=1", "-c", table + INDEXES, "-c", copy])
    measured(["psql", url, "-c", "DROP TABLE bulk", "-c", "CHECKPOINT"])
    return figures


def kgrec_import(path, url, expected):
    """Also returns the seconds that each concurrent read and write took, through the calls the API makes."""
    settings = Settings(home=path.with_name("home"), database_url=url)
    database = Database.open(settings)
    if counts.read(database).events:
        sys.exit("The database must be empty.")
    waits, finished = {"write": [], "read": []}, threading.Event()

    def traffic():
        while not finished.wait(0.1):
            user_id = f"visitor{len(waits['write'])}"
            started = time.perf_counter()
            events.add(database, [[Event(user_id=user_id, item_id="i1")]])
            written = time.perf_counter()
            assert len(load_users(database, [user_id])[user_id].events) == 1
            waits["write"].append(written - started)
            waits["read"].append(time.perf_counter() - written)

    variables = {"KGREC_HOME": str(settings.home), "KGREC_DATABASE_URL": url or ""}
    with ThreadPoolExecutor(1) as thread:
        visiting = thread.submit(traffic)
        try:
            figures = measured([sys.executable, "-m", "kgrec", "import", path], **variables)
        finally:
            finished.set()
        visiting.result()
    with database.connect() as connection:
        stored = connection.scalar(sa.text("SELECT count(*) FROM events"))
    assert stored == counts.read(database).events == expected + len(waits["write"])
    return figures, waits


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--order", choices=["timestamp", "user_id"], default="timestamp")
    parser.add_argument("--postgres", metavar="URL", help="an empty database; default: SQLite")
    parser.add_argument("--folder", type=Path, help="where to put the file and SQLite's databases")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        path = Path(folder) / "events.csv"
        users = max(1, arguments.events // 20)
        sql = GENERATE.format(events=arguments.events, users=users, order=arguments.order, path=path)
        # In a child, since a process's peak memory starts from its parent's.
        measured([sys.executable, "-c", "import duckdb, sys; duckdb.sql(sys.argv[1])", sql])
        bulk = postgres_bulk_load(path, arguments.postgres) if arguments.postgres else sqlite_bulk_load(path)
        ours, waits = kgrec_import(path, arguments.postgres, arguments.events)
    print(f"bulk load: {bulk}\nkgrec import: {ours}\nwall ratio: {ours.seconds / bulk.seconds:.2f}")
    for name, seconds in waits.items():
        median, high, worst = np.percentile(seconds, [50, 99, 100]) * 1000
        print(f"{len(seconds)} {name}s: median {median:.0f} ms, p99 {high:.0f} ms, worst {worst:.0f} ms")


if __name__ == "__main__":
    main()
