"""Events over HTTP: their rate beside the database's own, memory, and one user with a very long history.

`batches` stores the same events four ways, each into an empty `events` table with kgrec's indexes and
connection settings: by the driver (executemany, or COPY of prepared text) and by POST /interactions.
`memory` and `history` run on a copy of a trained home that uses SQLite.
"""

import argparse
import http.client
import itertools
import json
import random
import re
import shutil
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa
from measuring import fresh_home, kgrec_server

from kgrec.settings import Settings
from kgrec.store import changes, counts, tables
from kgrec.store.database import Database
from kgrec.store.user_ids import every_user_id

BATCH = 1_000
KEY = "benchmark"
COLUMNS = "user_id, item_id, rating, timestamp, identity"


class Server:
    def __init__(self, port, pid):
        self._port, self._pid = port, pid

    def call(self, path, body=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection:
            connection.request("POST" if body else "GET", path, body, {"Authorization": f"Bearer {KEY}"})
            reply = connection.getresponse()
            content = reply.read()
        if reply.status != 200 or b'"stale"' in content:
            sys.exit(f"{path} answered {reply.status}: {content[:200]}")

    def store(self, body):
        self.call("/interactions", body)

    def read(self, user_id):
        """Returns the seconds that it took."""
        start = time.perf_counter()
        self.call(f"/users/{user_id}/recommendations")
        return time.perf_counter() - start

    def megabytes(self):
        """Without the pages of mapped files, which the system can drop."""
        return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{self._pid}/status").read_text())[1]) / 1024


@contextmanager
def serving(home, url=None):
    variables = home.variables | {"KGREC_DATABASE_URL": url or "", "KGREC_API_KEY": KEY}
    with kgrec_server(**variables) as (port, process):
        yield Server(port, process.pid)


@contextmanager
def empty_store(url):
    with fresh_home() as home, closing(Database.open(Settings(home=home.folder, database_url=url))) as store:
        if changes.head(store).revision:
            sys.exit("The database must be empty.")
        try:
            yield home, store
        finally:
            with store.connect() as connection:
                tables.schema.drop_all(connection)
                connection.execute(sa.text("DROP TABLE alembic_version"))


def body_of(pairs):
    return json.dumps([{"user_id": user, "item_id": item, "rating": 4} for user, item in pairs]).encode()


def by_driver(url, batches, commit_each):
    serials, now = itertools.count(), time.time()
    pieces = [[(*pair, 4.0, now, next(serials).to_bytes(16)) for pair in batch] for batch in batches]
    if not commit_each:
        pieces = [list(itertools.chain.from_iterable(pieces))]
    if url:
        pieces = ["".join(f"{u}\t{i}\t{r}\t{t}\t\\\\x{key.hex()}\n" for u, i, r, t, key in p) for p in pieces]
    with empty_store(url) as (_, store), store.connect() as connection:
        cursor, start = connection.connection.driver_connection.cursor(), time.perf_counter()
        for piece in pieces:
            if url:
                with cursor.copy(f"COPY events ({COLUMNS}) FROM STDIN") as copy:
                    copy.write(piece)
            else:
                cursor.execute("BEGIN")
                cursor.executemany(f"INSERT INTO events ({COLUMNS}) VALUES (?, ?, ?, ?, ?)", piece)
                cursor.execute("COMMIT")
        return len(batches) * BATCH / (time.perf_counter() - start)


def over_http(url, batches, connections):
    bodies = list(map(body_of, batches))
    with empty_store(url) as (home, store), serving(home, url) as server:
        start = time.perf_counter()
        with ThreadPoolExecutor(connections) as pool:
            list(pool.map(server.store, bodies))
        seconds = time.perf_counter() - start
        assert counts.read(store).events == len(batches) * BATCH
    return len(batches) * BATCH / seconds


def time_batches(arguments):
    batches = [
        [
            (str(random.randrange(arguments.users)), str(random.randrange(arguments.items)))
            for _ in range(BATCH)
        ]
        for _ in range(arguments.events // BATCH)
    ]
    each, once = (by_driver(arguments.postgres, batches, commit_each) for commit_each in (True, False))
    print(f"{'the driver, 1,000 in each commit':<36}{each:>8,.0f} events a second")
    print(f"{'the driver, all in one commit':<36}{once:>8,.0f}")
    for connections in (1, 16):
        rate = over_http(arguments.postgres, batches, connections)
        print(f"{f'HTTP, {connections} at a time':<36}{rate:>8,.0f}, {rate / each:.0%} and {rate / once:.0%}")


@contextmanager
def serving_a_copy(folder):
    """Yields the server, and some users and items that it knows."""
    with fresh_home() as home:
        shutil.copytree(folder, home.folder, dirs_exist_ok=True)
        with closing(Database.open(Settings(home=home.folder))) as store:
            users = [user for user in every_user_id(store, limit=5_000) if user.isalnum()]
            items = [state.item_id for state in changes.changed_items(store, 0)]
        with serving(home) as server:
            yield server, users, items


def watch_memory(arguments):
    """Every event is from a new user, and one user of each batch then asks for a list."""
    with serving_a_copy(arguments.home) as (server, _, items):

        def visit(number):
            server.store(body_of((f"new{number}x{n}", random.choice(items)) for n in range(BATCH)))
            server.read(f"new{number}x0")

        step = arguments.events // BATCH // 10
        with ThreadPoolExecutor(4) as pool:
            for start in range(0, 10 * step, step):
                list(pool.map(visit, range(start, start + step)))
                print(f"{(start + step) * BATCH:>11,} events {server.megabytes():>6,.0f} MB", flush=True)


def time_beside_a_long_history(arguments):
    """Each of the others writes and then reads, so that their histories come from the database too."""
    with serving_a_copy(arguments.home) as (server, users, items), ThreadPoolExecutor(1) as pool:
        for _ in range(arguments.events // BATCH):
            server.store(body_of(("busy", random.choice(items)) for _ in range(BATCH)))

        def visit(user_id):
            server.store(body_of([(user_id, random.choice(items))]))
            return server.read(user_id)

        alone, beside = [visit(random.choice(users)) for _ in range(300)], []
        busy = pool.submit(lambda: [visit("busy") for _ in range(10)])
        while not busy.done():
            beside.append(visit(random.choice(users)))
    for label, seconds in (
        ("others, alone", alone),
        ("others, beside it", beside),
        ("itself", busy.result()),
    ):
        print(f"{label:<20}median {statistics.median(seconds):.3f} s, worst {max(seconds):.3f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for name, run, events in (
        ("batches", time_batches, 300_000),
        ("memory", watch_memory, 2_000_000),
        ("history", time_beside_a_long_history, 100_000),
    ):
        command = commands.add_parser(name)
        command.set_defaults(run=run)
        command.add_argument("--events", type=int, default=events)
        if run is time_batches:
            command.add_argument("--postgres", metavar="URL", help="an empty database; default: SQLite")
            command.add_argument("--users", type=int, default=6_040)
            command.add_argument("--items", type=int, default=3_706)
        else:
            command.add_argument("home", type=Path)
    arguments = parser.parse_args()
    random.seed(0)
    arguments.run(arguments)


if __name__ == "__main__":
    main()
