"""Clients that keep a server busy while a test does it harm."""

import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx2
import sqlalchemy as sa

from kgrec.store import counts, tables
from kgrec.store.database import Database


@contextmanager
def repeating(*actions, pause=0.005):
    """Runs each action again and again on a thread of its own, and raises what any of them raised."""
    stop = threading.Event()

    def repeat(action):
        while not stop.wait(pause):
            action()

    with ThreadPoolExecutor(len(actions)) as pool:
        running = [pool.submit(repeat, action) for action in actions]
        try:
            yield
        finally:
            stop.set()
        for thread in running:
            thread.result()


class Ledger:
    """Sends batches of events, each for a user of its own, and remembers what the server said of them."""

    ITEMS = ("tea", "jam", "ham")

    def __init__(self):
        self.acknowledged, self.in_doubt, self._numbers = [], [], itertools.count()

    def send(self, api):
        """Every second batch has event ids. Returns the reply, or None if the connection broke."""
        return self._send(api, f"w{next(self._numbers)}")

    def retry(self, api):
        """Sends the batches again that have event ids, as a client does that heard no answer."""
        for user_id in filter(self._has_ids, self.in_doubt[:] + self.acknowledged[-4:]):
            assert self._send(api, user_id).status_code == 200

    def check(self, settings, acknowledged=None):
        """Each acknowledged batch is stored once, any other once or not at all, and the log agrees."""
        query = sa.select(*tables.events.c["user_id", "item_id"]).where(tables.event_is_visible)
        with closing(Database.open(settings)) as database, database.connect() as connection:
            rows = connection.execute(query).all()
            assert counts.read(database).events == len(rows)
        stored = Counter((user_id, item_id) for user_id, item_id in rows if item_id in self.ITEMS)
        users = {user_id for user_id, _ in stored}
        assert stored == Counter(itertools.product(users, self.ITEMS))
        assert set(acknowledged or self.acknowledged) <= users <= {*self.acknowledged, *self.in_doubt}
        return users

    def _has_ids(self, user_id):
        return int(user_id[1:]) % 2

    def _send(self, api, user_id):
        batch = [
            {
                "user_id": user_id,
                "item_id": item,
                "event_id": user_id + item if self._has_ids(user_id) else None,
            }
            for item in self.ITEMS
        ]
        try:
            reply = api.request("POST", "/interactions", batch)
        except httpx2.TransportError:
            reply = None
        assert reply is None or reply.status_code in (200, 503), reply.text
        (self.acknowledged if reply and reply.status_code == 200 else self.in_doubt).append(user_id)
        return reply
