import json
import select
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from support.servers import wait_until
from support.service import served

from kgrec.schema import limits
from kgrec.service.serving import follower, writer
from kgrec.store import counts
from kgrec.store.database import Database

EXTRA = 20


def test_overload_is_refused_at_once_and_waiting_events_leave_room_for_reads(sqlite_settings, trained):
    settings, half = trained(sqlite_settings), limits.REQUESTS_IN_FLIGHT // 2
    with (
        served(settings, "--no-worker") as api,
        closing(Database.open(settings)) as database,
        ExitStack() as stack,
    ):

        def begin(path, body, withheld=0):
            connection = stack.enter_context(
                socket.create_connection(("127.0.0.1", api.client.base_url.port), 60)
            )
            head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {api.keys.api}\r\n"
            connection.sendall(f"{head}Content-Length: {len(body) + withheld}\r\n\r\n{body}".encode())
            return connection

        def without_the_refused(connections):
            """Nothing can finish yet, so only a refusal that waited for nothing can have come."""
            poll = select.poll()
            for connection in connections:
                poll.register(connection, select.POLLIN)
            answered = dict(wait_until(lambda: len(ready := poll.poll(0)) >= EXTRA and ready))
            assert len(answered) == EXTRA
            for reply in (c.recv(1000).lower() for c in connections if c.fileno() in answered):
                assert reply.startswith(b"http/1.1 503") and b"retry-after: 1\r\n" in reply
            return [connection for connection in connections if connection.fileno() not in answered]

        right, event = api.reply("u1"), json.dumps({"user_id": "ana", "item_id": "tea"})
        with database.transaction():  # as an import does when it publishes
            writes = without_the_refused([begin("/interactions", event) for _ in range(half + EXTRA)])
            assert api.reply("u1") == right
            reads = without_the_refused([begin("/recommendations", "{", 1) for _ in range(half + EXTRA)])
            api.get("/users/u1/recommendations", status=503)
            assert api.get("/readyz")["status"] == "ok"
        for connection in reads:
            connection.sendall(b"}")
        assert {connection.recv(12) for connection in writes + reads} == {b"HTTP/1.1 200"}
        assert counts.read(database).events == 3300 + half
        assert api.reply("u1") == right


def test_a_write_that_hangs_is_refused_and_a_retry_does_not_double_it(shop, monkeypatch):
    event = {"user_id": "ana", "item_id": "tea", "event_id": "e1"}
    monkeypatch.setattr(writer, "WRITE_SECONDS", 0.1)
    with closing(Database.open(shop.settings)) as database, database.transaction():
        shop.post("/interactions", event, status=503)
        shop.post("/interactions", event | {"event_id": "e2"}, status=503)
    wait_until(lambda: shop.request("POST", "/interactions", event).status_code == 200)
    assert [stored["event_id"] for stored in shop.get("/users/ana/interactions")["interactions"]] == ["e1"]


def test_nobody_else_waits_while_a_long_history_loads(shop, monkeypatch):
    is_loading, may_finish, load_users = threading.Event(), threading.Event(), follower.load_users

    def load_slowly(*given):
        if "busy" in (found := load_users(*given)):
            is_loading.set()
            may_finish.wait(60)
        return found

    monkeypatch.setattr(follower, "load_users", load_slowly)
    shop.act("busy", *["drama-1"] * follower.SHORT_LOAD_EVENTS)
    shop.act("busy", "drama-2")
    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(shop.reply, "busy")
        assert is_loading.wait(60)
        shop.act("ana", "anime-1")
        other = shop.reply("ana")
        may_finish.set()
    for reply in (other, busy.result()):
        assert (reply["source"], reply.get("stale")) == ("personalized", None)
