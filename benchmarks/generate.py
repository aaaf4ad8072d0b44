"""Writes a data set of any size, with long tails and planted taste.

For every 100 users there are 20 items, 1,000 events and 200 triples. Items fall into clusters of 200, and
nine in ten of a user's events are in their own cluster. Three of an item's ten triples tell of its cluster.
"""

import argparse
from pathlib import Path

import duckdb
import numpy as np

CLUSTER, EVENTS_EACH = 200, 10


def generate(folder: Path, user_count: int) -> np.ndarray:
    """Returns each user's cluster. Item n is in cluster n // CLUSTER."""
    random, clusters = np.random.default_rng(0), max(user_count // 5 // CLUSTER, 1)

    def long_tail(choices: int, size: int, flat_top: float) -> np.ndarray:
        chances = 1 / (np.arange(choices) + flat_top)
        return random.choice(choices, size, p=chances / chances.sum())

    homes = long_tail(clusters, user_count, clusters / 10)
    activity = random.lognormal(0, 1.2, user_count)
    lengths = 2 + random.multinomial((EVENTS_EACH - 2) * user_count, activity / activity.sum())
    users = np.repeat(np.arange(user_count), lengths)
    visited = np.where(
        random.random(len(users)) < 0.9, homes[users], random.integers(clusters, size=len(users))
    )
    items = np.arange(clusters * CLUSTER)
    tails = {
        "brand": items // 20,
        "series": items // 5,
        "shelf": items // CLUSTER,
        **{f"tag{n}": long_tail(len(items) // 20, len(items), 10) for n in range(7)},
    }
    tables = {
        "interactions": {
            "user_id": users,
            "item_id": visited * CLUSTER + long_tail(CLUSTER, len(users), 5),
            "timestamp": 1_700_000_000 + random.integers(10**7, size=len(users)),
        },
        "items": {"item_id": items, "year": random.integers(1950, 2030, len(items))},
    }
    for name, table in tables.items():
        duckdb.register("generated", table)
        duckdb.table("generated").write_csv(str(folder / f"{name}.csv"))
    duckdb.register("generated", {"head": items, **tails})
    duckdb.sql(
        "SELECT head, relation, relation || '-' || tail AS tail"
        " FROM (UNPIVOT generated ON COLUMNS(* EXCLUDE head) INTO NAME relation VALUE tail)"
    ).write_csv(str(folder / "triples.csv"))
    return homes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--users", type=int, default=100_000)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    generate(arguments.folder, arguments.users)
