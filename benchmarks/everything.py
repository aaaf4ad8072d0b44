"""Imports and trains on one data set, then runs the benchmarks of speed on it. This is `make bench`.

Options that it does not know go to serving.py, such as --peer and --redis.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from generate import generate
from measuring import fresh_home

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, help="Holds interactions.csv, and perhaps items, users and triples.")
parser.add_argument("--users", type=int, default=20_000, help="To generate, if there is no --data.")
parser.add_argument("--postgres", metavar="URL", help="An empty database, to time writes to.")
arguments, serving_options = parser.parse_known_args()

with fresh_home() as home:

    def run(script, *options):
        print(f"\n{script}", flush=True)
        command = [sys.executable, Path(__file__).with_name(script), *options]
        subprocess.run(command, env=os.environ | home.variables, check=True)

    if (data := arguments.data) is None:
        (data := home.folder / "data").mkdir()
        generate(data, arguments.users)
    print("import", home.load(next(data.glob("interactions.csv*")), data), flush=True)
    print("train", home.kgrec("train"), flush=True)
    run("commands.py")
    run("writes.py", "batches")
    if arguments.postgres:
        run("writes.py", "batches", "--postgres", arguments.postgres)
    run("writes.py", "history", home.folder)
    run("writes.py", "memory", home.folder)
    run("serving.py", *serving_options)
