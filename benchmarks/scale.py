"""Time, memory and bundle size on generated data with a long tail and planted taste.

Each user has ten events, nine of them in one cluster of 200 items. A list is right if it stays in it.
"""

import argparse

import duckdb
import numpy as np
from measuring import fresh_home, items_by_user

CLUSTER, EVENTS_EACH, ASKED = 200, 10, 2_000

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--users", type=int, default=100_000)
arguments, train_options = parser.parse_known_args()
user_count, random = arguments.users, np.random.default_rng(0)
clusters = user_count // 5 // CLUSTER

users = np.repeat(np.arange(user_count), EVENTS_EACH)
homes = np.where(
    random.random(len(users)) < 0.9, users % clusters, random.integers(clusters, size=len(users))
)
chances = 1 / (np.arange(CLUSTER) + 5)
events = {
    "user_id": users,
    "item_id": homes * CLUSTER + random.choice(CLUSTER, len(users), p=chances / chances.sum()),
    "timestamp": 1_700_000_000 + random.integers(10**7, size=len(users)),
}
items = np.arange(clusters * CLUSTER)
catalogue = {"item_id": items, "brand_id": items // 20, "price": random.integers(1, 500, len(items))}

with fresh_home() as home:
    for name, table in (("events", events), ("items", catalogue), ("asked", {"user_id": np.arange(ASKED)})):
        duckdb.register("generated", table)
        duckdb.table("generated").write_csv(str(home.folder / f"{name}.csv"))
    print(f"{user_count:,} users, {len(items):,} items, {len(users):,} events")
    print("import", home.kgrec("import", home.folder / "events.csv", home.folder / "items.csv"), flush=True)
    print("train", home.kgrec("train", *train_options), home.version().timings, flush=True)
    for name, pattern in (("bundle", "bundles/*/*"), ("database", "kgrec.db")):
        print(name, f"{sum(path.stat().st_size for path in home.folder.glob(pattern)) >> 20:,} MB")
    for model in ("kdgat", "auto"):
        out = home.folder / "lists.csv"
        cost = home.kgrec("recommend", "--users", home.folder / "asked.csv", "--model", model, "--out", out)
        right = [
            int(item) // CLUSTER == int(user) % clusters
            for user, found in items_by_user(out).items()
            for item in found
        ]
        print(f"{model}: {np.mean(right):.1%} right; start-up and {ASKED:,} users: {cost}")
