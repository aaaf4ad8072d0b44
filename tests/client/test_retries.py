"""Through a proxy that passes each request to the real server, and then spoils the reply."""

import asyncio
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.servers import free_port

from kgrec import ApiError, AsyncClient, Client, Unavailable


@pytest.fixture
def proxy(client_server):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = client_server.client.request(self.command, self.path, content=body, headers=key)
            server.passed += 1
            fault = server.faults.pop(0) if server.faults else None
            if fault == "hang":
                self.rfile.read(1)  # until the client gives up
            if fault in ("hang", "drop"):
                return
            self.send_response_only(fault or reply.status_code)
            self.send_header("Content-Type", "text/html" if fault else "application/json")
            self.end_headers()
            self.wfile.write(b"<h1>Sorry</h1>" if fault else reply.content)

        do_GET = do_DELETE = do_POST

    key = {"Authorization": f"Bearer {client_server.keys.admin}"}
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.passed, server.faults = f"http://127.0.0.1:{server.server_port}", 0, []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def blocking(url, event):
    with Client(url) as client:
        return client.add_interactions(event)


def awaiting(url, event):
    async def send():
        async with AsyncClient(url) as client:
            return await client.add_interactions(event)

    return asyncio.run(send())


@pytest.mark.parametrize("send", [blocking, awaiting])
def test_an_event_whose_replies_are_lost_is_stored_once(proxy, client, send):
    proxy.faults += ["drop", 504]
    event = {"user_id": send.__name__, "item_id": "drama-1"}
    assert send(proxy.url, event) == {"stored": 0, "duplicates": 1}
    assert (proxy.passed, client.get_user(send.__name__)["events"]) == (3, 1)
    assert "event_id" not in event
    assert send(proxy.url, event)["stored"] == 1  # a new call is a new event


def test_a_deletion_that_may_have_arrived_is_not_sent_again(proxy):
    proxy.faults += ["drop", 503]
    with Client(proxy.url) as client:
        for expected in (Unavailable, ApiError):
            with pytest.raises(expected):
                client.delete_interactions("nobody")
    assert proxy.passed == 2


def test_retries_run_out_and_a_mistake_gets_none(proxy):
    proxy.faults += [502] * 3
    with Client(proxy.url, retries=2) as client:
        with pytest.raises(ApiError, match=r"Bad Gateway \(HTTP 502\)"):
            client.health()
        with pytest.raises(ApiError, match="There is no item"):
            client.get_item("absent")
    assert proxy.passed == 3 + 1


def test_a_silent_or_absent_server_is_unavailable(proxy):
    proxy.faults.append("hang")
    for url, cause in ((proxy.url, "Timeout"), (f"http://127.0.0.1:{free_port()}", "ConnectError")):
        with Client(url, timeout=0.2, retries=0) as client, pytest.raises(Unavailable, match=cause):
            client.health()
