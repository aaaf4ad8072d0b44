"""Makes the homes that a released version stored, and records what it answered.

Run it with the Python of that release's checkout, which also gives it `support`:

    PYTHONPATH=CHECKOUT/tests CHECKOUT/.venv/bin/python make_homes.py FOLDER
"""

import csv
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from support import world
from support.commands import kgrec
from support.servers import running_postgres
from support.service import served

from kgrec.settings import Settings

USERS = [f"u{n}" for n in range(0, 120, 7)] + ["late", "shopper"]
ITEMS = ["horror-0", "drama-3", "anime-29"]


def write_files(folder):
    tables = {
        "ratings": [["user_id", "item_id", "rating", "timestamp", "order_id"]]
        + [
            [e.user_id, e.item_id, e.rating, e.timestamp, e.order_id]
            for e in world.planted_events(range(120))
        ],
        "items": [["item_id", "title", "genres", "director", "year"]]
        + [
            [i.item_id, i.title, i.attributes["genres"][0], i.attributes["director"], i.attributes["year"]]
            for i in world.planted_items()
        ],
        "users": [["user_id", "club"]]
        + [[u.user_id, u.attributes["club"]] for u in world.planted_users()[:120]],
        "triples": [["head", "relation", "tail"]]
        + [[t.head, t.relation, t.tail] for t in world.planted_triples()],
        "undated": [["user_id", "item_id"]] + [["shopper", f"comedy-{n}"] for n in (1, 2, 2, 3)],
        "dated": [["user_id", "item_id", "timestamp"]]
        + [["shopper", f"comedy-{n}", "2023-11-20"] for n in (4, 5)],
        "renamed": [["item_id", "title", "genres"], ["drama-3", "A Drama, Renamed", "drama"]],
        "mistake": [["user_id", "item_id", "timestamp"], ["u7", "western-9", "2023-11-21"]],
    }
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)


def fill(settings, files):
    kgrec(settings, "import", *(files / f"{name}.csv" for name in ("ratings", "items", "users", "triples")))
    for name in ("undated", "dated", "renamed", "mistake"):
        kgrec(settings, "import", files / f"{name}.csv")
    kgrec(settings, "import", "--undo", 5)
    kgrec(settings, "train", "--set=ranking.dimensions=16", "--set=ranking.readout_units=16")
    with served(settings, "--no-worker") as api:
        api.act("late", "horror-1", rating=5, timestamp=world.START + 9e5, event_id="e-1")
        api.act("late", "horror-2", type="purchase", timestamp=world.START + 1e6, order_id="o-1", value=2)
        api.call("PUT", "/users/late", {"title": "A Late Arrival", "metadata": {"plan": "gold"}})
        api.call("PATCH", "/items", [{"item_id": "horror-5", "available": False}])
        api.call("DELETE", "/users/u119", status=204)
        api.call("DELETE", "/items/anime-28", status=204)
        pairs = [{"user_id": user, "item_id": item} for user in USERS for item in ITEMS]
        answers = {
            "keys": {"api": api.keys.api, "admin": api.keys.admin},
            "lists": {m: {u: api.reply(u, model=m)["items"] for u in USERS} for m in ("kdgat", "auto")},
            "ratings": api.post("/ratings/predict", {"pairs": pairs})["predictions"],
        }
    kinds = "interactions", "items", "users", "triples"
    return answers | {"exports": {kind: kgrec(settings, "export", kind).stdout for kind in kinds}}


def make(name, target, postgres=None):
    with tempfile.TemporaryDirectory() as temporary:
        folder, url = Path(temporary), postgres and postgres.new_database()
        (folder / "files").mkdir()
        write_files(folder / "files")
        settings = Settings(home=folder / "home", database_url=url)
        (folder / "answers.json").write_text(json.dumps(fill(settings, folder / "files")))
        if postgres:
            dump = [postgres.bin.resolve().with_name("pg_dump"), "--no-owner", "--inserts", url]
            (folder / "database.sql").write_bytes(subprocess.check_output(dump))
        for log in settings.home.glob("*.log"):
            log.unlink()
        with tarfile.open(target / f"{name}.tar.xz", "w:xz") as archive:
            archive.add(folder, ".")


if __name__ == "__main__":
    make("sqlite", Path(sys.argv[1]))
    with running_postgres() as server:
        make("postgresql", Path(sys.argv[1]), server)
