"""Time, memory and bundle size on generated data. A list is right if it stays in its user's cluster."""

import argparse
import shutil
from pathlib import Path

import numpy as np
from generate import CLUSTER, generate
from measuring import fresh_home, items_by_user

ASKED = 2_000

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--users", type=int, default=100_000)
parser.add_argument("--keep", type=Path, help="Copy the home to here, for serving.py.")
arguments, train_options = parser.parse_known_args()

with fresh_home() as home:
    folder = home.folder
    homes = generate(folder, arguments.users)
    print(f"{arguments.users:,} users: import", home.load(folder / "interactions.csv", folder), flush=True)
    print("train", home.kgrec("train", *train_options), home.version().timings, flush=True)
    for name, pattern in (("bundle", "bundles/*/*"), ("database", "kgrec.db")):
        print(name, f"{sum(path.stat().st_size for path in folder.glob(pattern)) >> 20:,} MB")
    (asked := folder / "asked.csv").write_text("\n".join(["user_id", *map(str, range(ASKED))]))
    for model in ("popular", "kdgat", "auto"):
        cost = home.kgrec(
            "recommend", "--users", asked, "--model", model, "--out", out := folder / "lists.csv"
        )
        lists = items_by_user(out).items()
        right = [int(item) // CLUSTER == homes[int(user)] for user, found in lists for item in found]
        print(f"{model}: {np.mean(right):.1%} right; start-up and {ASKED:,} users: {cost}", flush=True)
    if arguments.keep:
        shutil.copytree(folder, arguments.keep, ignore=shutil.ignore_patterns("*.csv"))
