"""Requests a second under wrk, with 16 connections and random users, beside any other server.

kgrec serves the model in KGREC_HOME from one process, with keys on. The event cases store events there.
"""

import argparse
import re
import subprocess
import sys
import tempfile

from measuring import peer_command, running

from kgrec.settings import load_settings
from kgrec.store import keys
from kgrec.store.database import Database
from kgrec.store.user_ids import every_user_id

LIST = "/users/USER/recommendations?k=10"
SCRIPT = """local users = {{{users}}}
wrk.headers["Authorization"] = "Bearer {key}"
request = function()
  local user = users[math.random(#users)]
  local body = ([==[{body}]==]):gsub("USER", user)
  local path = ([[{path}]]):gsub("USER", user)
  return wrk.format(body == "" and "GET" or "POST", path, nil, body ~= "" and body or nil)
end"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--redis", metavar="URL", help="Also time both servers with this cache.")
parser.add_argument("--peer", metavar="NAME=COMMAND", help="May use {port} and {redis}.")
parser.add_argument("--filter", default="year>=1990")
parser.add_argument("--item", default="1", help="An item that exists.")
parser.add_argument("--seconds", type=int, default=6)
arguments = parser.parse_args()
settings = load_settings()
database = Database.open(settings)
key, users = keys.load(database, settings).api, [user for user in every_user_id(database) if user.isalnum()]


def load(label, port, path, body="", warm_up=1):
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(
            SCRIPT.format(users=",".join(f'"{user}"' for user in users), key=key, path=path, body=body)
        )
        script.flush()
        for seconds in (warm_up, arguments.seconds):
            command = [
                "wrk",
                "-t1",
                "-c16",
                f"-d{seconds}",
                "--latency",
                "-s",
                script.name,
                f"http://127.0.0.1:{port}",
            ]
            output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rate, median, p99 = (
        re.search(rf"{name}\s+(\S+)", output)[1] for name in ("Requests/sec:", " 50%", " 99%")
    )
    failures = "; SOME FAILED" if "Non-2xx" in output or "Socket errors" in output else ""
    print(f"{label:<34}{float(rate):>7,.0f} a second, median {median}, p99 {p99}{failures}", flush=True)


def kgrec(port):
    return [sys.executable, "-m", "kgrec", "serve", "--no-worker", "--port", str(port)]


def peer(redis):
    return lambda port: peer_command(arguments.peer, port=port, redis=redis)[1]


FILL_SECONDS = 25  # until nearly every user is cached
if arguments.peer:
    with running(peer("")) as (port, _):
        load("peer, /empty", port, "/empty")
        load("peer, no cache", port, LIST)
if arguments.peer and arguments.redis:
    with running(peer(arguments.redis)) as (port, _):
        load("peer, Redis", port, LIST, warm_up=FILL_SECONDS)
if arguments.redis:
    with running(kgrec, KGREC_REDIS_URL=arguments.redis) as (port, _):
        load("kgrec, Redis", port, LIST, warm_up=FILL_SECONDS)
with running(kgrec, KGREC_CACHE_TTL="0") as (port, _):
    load("kgrec, no cache", port, LIST)
    load("kgrec, no cache, kdgat alone", port, f"{LIST}&model=kdgat")
    load("kgrec, no cache, explain", port, f"{LIST}&explain=true")
    load("kgrec, no cache, a filter", port, f"{LIST}&filter={arguments.filter}")
    load("kgrec, similar items", port, f"/items/{arguments.item}/similar")
    load(
        "kgrec, one rating", port, "/ratings/predict", f'{{"user_id": "USER", "item_id": "{arguments.item}"}}'
    )
    load(
        "kgrec, one event", port, "/interactions", f'{{"user_id": "new-USER", "item_id": "{arguments.item}"}}'
    )
