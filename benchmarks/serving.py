"""Requests a second under wrk, with 16 connections and random users, beside any other server.

kgrec serves the model in KGREC_HOME, or in KGREC_DATABASE_URL, with keys on. The writing cases store events
there. A peer answers /empty and /users/ID/recommendations.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.request import urlopen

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
end
done = function(summary, latency)
  local errors = summary.errors
  print(summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    errors.status + errors.connect + errors.read + errors.write + errors.timeout)
end"""
FILL_SECONDS = 35  # until nearly every user of a small data set is cached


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


class Case(NamedTuple):
    label: str
    port: int
    requests: list[str]
    against: str | None = None
    warm_up: int = 1


class Bench:
    def __init__(self, arguments, folder):
        self.arguments, self.folder = arguments, folder
        database = Database.open(settings := load_settings())
        self._key = keys.load(database, settings).admin
        self.has_ratings = RATINGS in Storage(settings).open(changes.head(database).checksum).parts
        users = [user for user in every_user_id(database) if user.isalnum()]
        items = [state.item_id for state in changes.changed_items(database, 0) if state.item_id.isalnum()]
        for name, ids in (("users", users), ("items", items)):
            (folder / name).write_text("\n".join(ids))

    @contextmanager
    def peer(self, label, request, redis="", warm_up=1):
        """Yields its case in a list, which is empty if there is no peer."""
        if not self.arguments.peer:
            yield []
            return
        with running(lambda port: peer_command(self.arguments.peer, port=port, redis=redis)[1]) as (port, _):
            yield [Case(label, port, [request], warm_up=warm_up)]

    @contextmanager
    def server(self, *options, **variables):
        with kgrec_server(*options, **{"KGREC_CACHE_TTL": "0"} | variables) as (port, process):
            with urlopen(f"http://127.0.0.1:{port}/readyz") as reply:
                if not json.load(reply)["model_version"]:
                    sys.exit("The server has no model, and would only list popular items.")
            yield port, process

    def compare(self, *cases, rounds=None):
        """They take turns, so that a slow spell of the machine falls on all of them. Figures are medians."""
        for case in cases:
            self._load(case, case.warm_up)
        turns = [
            {case.label: self._load(case, self.arguments.seconds) for case in cases}
            for _ in range(rounds or self.arguments.rounds)
        ]
        for label, _, _, against, _ in cases:
            rate, middle, p99 = map(median, zip(*(turn[label] for turn in turns), strict=True))
            line = f"{label:<22}{rate:>7,.0f} a second, median {middle:.1f} ms, p99 {p99:.1f} ms"
            if against in turns[0]:
                ratios = [turn[label][0] / turn[against][0] for turn in turns]
                line += f"; {median(ratios):.2f} × {against} ({min(ratios):.2f} to {max(ratios):.2f})"
            print(line, flush=True)

    def _load(self, case, seconds):
        """Requests a second, and the median and 99th percentile in milliseconds."""
        (self.folder / "requests").write_text("\n".join(case.requests))
        script = self.folder / "script.lua"
        script.write_text(SCRIPT.format(folder=self.folder, key=self._key, seed=random.randrange(10**9)))
        command = ["wrk", "-t1", "-c16", f"-d{seconds}", "-s", script, f"http://127.0.0.1:{case.port}"]
        *figures, failures = map(float, subprocess.check_output(command, text=True).splitlines()[-1].split())
        if failures:
            sys.exit(f"{case.label}: {failures:.0f} requests failed.")
        return figures


def megabytes(pid):
    """Of a process and its children, with pages that they share counted once."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    own = int(re.search(r"Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]) / 1024
    return own + sum(map(megabytes, children))


def lists(bench):
    with bench.peer("peer", LIST) as peer, bench.server() as (port, server):
        conditions = bench.arguments.filter or ["year>=1990"]
        bench.compare(
            *peer,
            Case("no cache", port, [LIST], "peer"),
            Case("explain", port, [f"{LIST}&explain=true"], "no cache", warm_up=5),
            *(Case(condition, port, [f"{LIST}&filter={condition}"], "no cache") for condition in conditions),
        )
        print(f"memory {megabytes(server.pid):,.0f} MB")


def cached(bench):
    redis = bench.arguments.redis
    with ExitStack() as stack:
        cases = stack.enter_context(bench.peer("peer, Redis", LIST, redis, FILL_SECONDS)) if redis else []
        for url in dict.fromkeys([redis or "", ""]):
            port, _ = stack.enter_context(bench.server(KGREC_REDIS_URL=url, KGREC_CACHE_TTL="300"))
            cases.append(Case("Redis" if url else "own cache", port, [LIST], "peer, Redis", FILL_SECONDS))
        bench.compare(*cases)


def workers(bench):
    """One after the other, because processes that map the same bundle share the count of its pages."""
    for label, count, cores in (("one core", 1, "1"), ("one worker", 1, None), ("two workers", 2, None)):
        limit = {"NUMBA_NUM_THREADS": cores} if cores else {}
        with bench.server("--workers", str(count), **limit) as (port, server):
            bench.compare(Case(label, port, [LIST], warm_up=10))
            print(f"memory {megabytes(server.pid):,.0f} MB")


def routes(bench):
    with bench.peer("peer, /empty", "GET /empty") as peer, bench.server() as (port, _):
        if bench.has_ratings:
            bench.compare(*peer, Case("one rating", port, [RATING], "peer, /empty"))
        for label, request in OTHER_ROUTES.items():
            if bench.has_ratings or "rating" not in label:
                bench.compare(Case(label, port, [request]), rounds=1)


def writes(bench):
    with bench.peer("peer, /empty", "GET /empty") as peer, bench.server() as (port, _):
        bench.compare(*peer, Case("one event", port, [EVENT], "peer, /empty"))
        bench.compare(Case("nine reads to a write", port, [*[LIST] * 9, EVENT.replace("new-", "")]))


PARTS = {part.__name__: part for part in (lists, cached, workers, routes, writes)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--redis", metavar="URL", help="Also time both servers with this cache.")
    parser.add_argument("--peer", metavar="NAME=COMMAND", help="May use {port} and {redis}.")
    parser.add_argument("--filter", action="append", help="Default: year>=1990.")
    parser.add_argument("--seconds", type=int, default=2, help="Of each turn.")
    parser.add_argument("--rounds", type=int, default=7)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(parser.parse_args(), Path(folder))
        for name in bench.arguments.only:
            PARTS[name](bench)
