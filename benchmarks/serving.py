"""Requests a second under wrk, with 16 connections and random users, beside any other server.

kgrec serves the model in KGREC_HOME, or in KGREC_DATABASE_URL, with keys on. The writing cases store events
there. A peer answers /empty and /users/ID/recommendations.
"""

import argparse
import json
import random
import re
import subprocess
import tempfile
from pathlib import Path

from measuring import kgrec_server, peer_command, running

from kgrec.bundle.parts import RATINGS
from kgrec.bundle.storage import Storage
from kgrec.settings import load_settings
from kgrec.store import changes, keys
from kgrec.store.database import Database
from kgrec.store.user_ids import every_user_id

# Each line of the file is a method, a path and a body, in which USER and ITEM stand for random ones.
SCRIPT = """local function lines(name)
  local found = {{}}
  for line in io.lines([[{folder}/]] .. name) do found[#found + 1] = line end
  return found
end
local users, items, requests = lines("users"), lines("items"), lines("requests")
local function any(list) return function() return list[math.random(#list)] end end
wrk.headers["Authorization"] = "Bearer {key}"
math.randomseed({seed})
request = function()
  local filled = any(requests)():gsub("USER", any(users)):gsub("ITEM", any(items))
  local method, path, body = filled:match("(%S+) (%S+) ?(.*)")
  return wrk.format(method, path, nil, body ~= "" and body or nil)
end"""
FILL_SECONDS = 25  # until nearly every user of a small data set is cached


def post(path, body, method="POST"):
    return f"{method} {path} {json.dumps(body)}"


LIST = "GET /users/USER/recommendations?k=10"
RATING = post("/ratings/predict", {"user_id": "USER", "item_id": "ITEM"})
EVENT = post("/interactions", {"user_id": "new-USER", "item_id": "ITEM"})
OTHER_ROUTES = {
    "kdgat alone": f"{LIST}&model=kdgat",
    "by predicted rating": f"{LIST}&model=kg-lstm-usercf",
    "popular": f"{LIST}&model=popular",
    "diversity": f"{LIST}&diversity=0.3",
    "fields": f"{LIST}&fields=*",
    "a sent history": post("/recommendations", {"history": ["ITEM"] * 5}),
    "100 candidates": post("/recommendations", {"user_id": "USER", "candidates": ["ITEM"] * 100}),
    "a page of five rows": post(
        "/recommendations/batch", {"requests": [{"user_id": "USER"}] * 5, "distinct": True}
    ),
    "100 ratings": post("/ratings/predict", {"user_id": "USER", "pairs": [{"item_id": "ITEM"}] * 100}),
    "similar items": "GET /items/ITEM/similar",
    "similar users": "GET /users/USER/similar",
    "interests": "GET /users/USER/interests",
    "a history": "GET /users/USER/interactions",
    "an item": "GET /items/ITEM",
    "a search": "GET /items?q=ITEM",
    "an item's graph": "GET /items/ITEM/neighbourhood",
    "a change of stock": post("/items", [{"item_id": "ITEM", "available": True}], "PATCH"),
    "readiness": "GET /readyz",
    "metrics": "GET /metrics",
}


class Bench:
    def __init__(self, arguments, folder):
        self.arguments, self.folder, self.rates = arguments, folder, {}
        database = Database.open(settings := load_settings())
        self._key = keys.load(database, settings).admin
        self.has_ratings = RATINGS in Storage(settings).open(changes.head(database).checksum).parts
        users = [user for user in every_user_id(database) if user.isalnum()]
        items = [state.item_id for state in changes.changed_items(database, 0) if state.item_id.isalnum()]
        for name, ids in (("users", users), ("items", items)):
            (folder / name).write_text("\n".join(ids))

    def peer(self, redis=""):
        return running(lambda port: peer_command(self.arguments.peer, port=port, redis=redis)[1])

    def load(self, label, port, *requests, against=None, warm_up=1):
        (self.folder / "requests").write_text("\n".join(requests))
        for seconds in (warm_up, self.arguments.seconds):
            script = self.folder / "script.lua"
            script.write_text(SCRIPT.format(folder=self.folder, key=self._key, seed=random.randrange(10**9)))
            command = [
                "wrk",
                "-t1",
                "-c16",
                f"-d{seconds}",
                "--latency",
                "-s",
                script,
                f"http://127.0.0.1:{port}",
            ]
            output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        rate, median, p99 = (
            re.search(rf"{name}\s+(\S+)", output)[1] for name in ("Requests/sec:", " 50%", " 99%")
        )
        self.rates[label] = rate = float(rate)
        remarks = [f"{rate / self.rates[against]:.2f} × {against}"] if against in self.rates else []
        remarks += re.findall(r"Non-2xx.*|Socket errors.*", output)
        print(
            f"{label:<22}{rate:>7,.0f} a second, median {median}, p99 {p99}", *remarks, sep="; ", flush=True
        )


def megabytes(pid):
    """Of a process and its children, with pages that they share counted once."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    own = int(re.search(r"Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]) / 1024
    return own + sum(map(megabytes, children))


def lists(bench):
    arguments = bench.arguments
    if arguments.peer:
        with bench.peer() as (port, _):
            bench.load("peer, /empty", port, "GET /empty")
            bench.load("peer", port, LIST)
    with kgrec_server(KGREC_CACHE_TTL="0") as (port, server):
        bench.load("no cache", port, LIST, against="peer")
        bench.load("explain", port, f"{LIST}&explain=true", against="no cache", warm_up=5)
        for condition in arguments.filter or ["year>=1990"]:
            bench.load(condition, port, f"{LIST}&filter={condition}", against="no cache")
        print(f"memory {megabytes(server.pid):,.0f} MB")


def cached(bench):
    if (redis := bench.arguments.redis) and bench.arguments.peer:
        with bench.peer(redis) as (port, _):
            bench.load("peer, Redis", port, LIST, warm_up=FILL_SECONDS)
    for url in dict.fromkeys([redis or "", ""]):
        with kgrec_server(KGREC_REDIS_URL=url) as (port, _):
            bench.load(
                "Redis" if url else "own cache", port, LIST, against="peer, Redis", warm_up=FILL_SECONDS
            )


def workers(bench):
    for count in (1, 2):
        with kgrec_server("--workers", str(count), KGREC_CACHE_TTL="0") as (port, server):
            bench.load(f"workers: {count}", port, LIST, against="workers: 1", warm_up=10)
            print(f"memory {megabytes(server.pid):,.0f} MB")


def routes(bench):
    with kgrec_server(KGREC_CACHE_TTL="0") as (port, _):
        if bench.has_ratings:
            bench.load("one rating", port, RATING, against="peer, /empty")
        for label, request in OTHER_ROUTES.items():
            if bench.has_ratings or "rating" not in label:
                bench.load(label, port, request)


def writes(bench):
    with kgrec_server(KGREC_CACHE_TTL="0") as (port, _):
        bench.load("one event", port, EVENT, against="peer, /empty")
        bench.load("nine reads to a write", port, *[LIST] * 9, EVENT.replace("new-", ""), against="no cache")


PARTS = {part.__name__: part for part in (lists, cached, workers, routes, writes)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--redis", metavar="URL", help="Also time both servers with this cache.")
    parser.add_argument("--peer", metavar="NAME=COMMAND", help="May use {port} and {redis}.")
    parser.add_argument("--filter", action="append", help="Default: year>=1990.")
    parser.add_argument("--seconds", type=int, default=5)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(parser.parse_args(), Path(folder))
        for name in bench.arguments.only:
            PARTS[name](bench)
