"""The API, in this process or in its own."""

import subprocess
from contextlib import contextmanager
from urllib.parse import quote

import httpx2
from fastapi.testclient import TestClient

from kgrec.service.app import create_app
from kgrec.store import keys
from kgrec.store.database import Database

from .commands import KGREC, environment
from .servers import free_port, wait_until


class Api:
    """Calls with the API key, and checks each reply's status."""

    def __init__(self, client, settings):
        database = Database.open(settings)
        self.client, self.settings, self.keys = client, settings, keys.load(database, settings)
        database.close()

    def request(self, method, path, body=None, admin=False, **options):
        key = self.keys.admin if admin or path.startswith("/admin") else self.keys.api
        return self.client.request(
            method, path, json=body, headers={"Authorization": f"Bearer {key}"}, **options
        )

    def call(self, method, path, body=None, status=200, admin=False, **query):
        reply = self.request(method, path, body, admin, params=query)
        assert reply.status_code == status, reply.text
        return reply.json() if reply.content else None

    def get(self, path, **more):
        return self.call("GET", path, **more)

    def post(self, path, body=None, **more):
        return self.call("POST", path, body, **more)

    def reply(self, user_id, **query):
        return self.get(f"/users/{quote(user_id, safe='')}/recommendations", **query)

    def top(self, user_id, **query):
        return ids(self.reply(user_id, **query))

    def act(self, user_id, *item_ids, **fields):
        return self.post(
            "/interactions", [{"user_id": user_id, "item_id": item, **fields} for item in item_ids]
        )

    def wait_for_version(self, version):
        return wait_until(lambda: self.get("/readyz")["model_version"] == str(version))

    def finished(self, job, seconds=120):
        return wait_until(
            lambda: (now := self.get(f"/admin/jobs/{job['id']}"))["finished_at"] and now, seconds, pause=0.1
        )


def ids(reply):
    return [item["item_id"] for item in reply["items"]]


@contextmanager
def in_process(settings, keyless=False):
    with TestClient(create_app(settings, keyless), base_url="http://localhost") as client:
        yield Api(client, settings)


@contextmanager
def started(settings, *arguments, **variables):
    """A kgrec command in the background, whose output is in the file `process.log`."""
    log = settings.folder() / f"{free_port()}.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [*KGREC, *map(str, arguments)],
            env=environment(settings, **variables),
            stdout=output,
            stderr=output,
        )
    process.log = log
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


@contextmanager
def reachable(settings, port, process):
    with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client:

        def is_ready():
            assert process.poll() is None, process.log.read_text()
            return client.get("/readyz").is_success

        wait_until(is_ready, 120, ignoring=httpx2.TransportError, pause=0.1)
        api = Api(client, settings)
        api.process = process
        yield api


@contextmanager
def served(settings, *options, port=None, **variables):
    port = port or free_port()
    with (
        started(settings, "serve", "--port", port, *options, **variables) as process,
        reachable(settings, port, process) as api,
    ):
        yield api
