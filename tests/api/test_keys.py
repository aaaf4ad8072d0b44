import time
from contextlib import closing

from support.commands import kgrec
from support.servers import wait_until
from support.service import in_process

from kgrec.service.http import access
from kgrec.store import audit, jobs
from kgrec.store.database import Database
from kgrec.training.worker.job import run_job


def role_of(api, key):
    return api.client.get("/caller", headers={"Authorization": f"Bearer {key}"}).json().get("role")


def test_a_rotation_reaches_every_running_server_and_the_grace_ends(settings, monkeypatch):
    with in_process(settings) as one, in_process(settings) as other:
        old = one.keys
        admin = kgrec(settings, "keys", "rotate", "admin").stdout.strip()
        api = kgrec(settings, "keys", "rotate", "api", "--grace", 2).stdout.strip()
        for server in (one, other):
            wait_until(lambda server=server: role_of(server, api))
            roles = [role_of(server, key) for key in (admin, old.admin, api, old.api)]
            assert roles == ["admin", None, "api", "api"]
        with monkeypatch.context() as later:
            later.setattr(access, "time", type("Clock", (), {"time": lambda: time.time() + 7201}))
            assert [role_of(one, key) for key in (api, old.api)] == ["api", None]
    assert kgrec(settings, "keys").stdout.split() == ["api", api, "admin", admin]
    assert "command line  rotated the api key" in kgrec(settings, "audit", "--limit", 1).stdout


def test_a_key_that_a_setting_gives_cannot_be_rotated(sqlite_settings):
    refused = kgrec(sqlite_settings, "keys", "rotate", "api", succeeds=False, KGREC_API_KEY="mine")
    assert "KGREC_API_KEY sets this key" in refused.stderr


def test_who_did_what_is_recorded_by_role_and_without_a_users_id(api):
    user_id = "ana@example.org"
    with closing(Database.open(api.settings)) as database:
        upload = {"file": (f"{user_id}.csv", f"user_id,item_id\n{user_id},tea\nbo,tea\n")}
        api.request("POST", "/admin/import", files=upload)
        run_job(database, api.settings, jobs.claim(database, 600))
        api.post("/admin/models/1/activate")
        api.call("DELETE", f"/users/{user_id}", status=204)
        api.call("DELETE", "/users/bo/interactions", admin=True)
        api.call("DELETE", "/items/drama-1", status=204)
        api.call("DELETE", "/users/nobody", status=404)
        entries = audit.newest_first(database, 5)
    assert [(entry.role, entry.action, entry.subject[:5]) for entry in entries] == [
        ("api", "deleted", "item "),
        ("admin", "erased the history of", "user "),
        ("api", "erased", "user "),
        ("admin", "activated", "versi"),
        ("admin", "imported", "impor"),
    ]
    assert "example" not in str(entries)
    (line,) = kgrec(api.settings, "audit", "--user", user_id).stdout.splitlines()
    assert line.endswith(f"erased {entries[2].subject}")
