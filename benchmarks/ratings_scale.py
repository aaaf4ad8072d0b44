"""Memory and time of training the rating model on a large log, and of predicting from it.

    python benchmarks/ratings_scale.py [--users 100000] [--items 20000] [--ratings 10000000]

The ratings are generated: ten hidden tastes, biases and noise, with popular items and active users as
skewed as in MovieLens. They go through `kgrec import` and `kgrec train --only ratings`, on one thread.
"""

import argparse

import duckdb
import numpy as np
from measuring import fresh_home
from ratings import TRAIN, timed_predictions

TASTES = 10
NOISE = 0.7
TEST_USERS = 2_000
TEST_RATINGS = 20  # for each of them


def generate(users, items, count):
    """Columns of `count` distinct pairs, then of pairs to test on."""
    random = np.random.default_rng(0)
    activity, popularity = random.lognormal(0, 0.9, users), 1 / (np.arange(items) + items / 200) ** 1.3
    drawn = [random.choice(len(odds), 2 * count, p=odds / odds.sum()) for odds in (activity, popularity)]
    pairs = random.permutation(np.unique(drawn[0] * items + drawn[1]))
    spare = pairs[count:]
    test = spare[spare // items < TEST_USERS][: TEST_USERS * TEST_RATINGS]
    user, item = np.divmod(np.concatenate([pairs[:count], test]), items)
    means = 3.5 + random.normal(0, 0.4, users)[user] + random.normal(0, 0.4, items)[item]
    for _ in range(TASTES):
        means += random.normal(0, 0.4, users)[user] * random.normal(0, 0.4, items)[item]
    ratings = np.rint(random.normal(means, NOISE)).clip(1, 5).astype(np.int8)
    rows = {"user_id": user, "item_id": item, "rating": ratings, "timestamp": 10**9 + np.arange(len(user))}
    return [{name: column[part] for name, column in rows.items()} for part in (np.s_[:count], np.s_[count:])]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--users", type=int, default=100_000)
    parser.add_argument("--items", type=int, default=20_000)
    parser.add_argument("--ratings", type=int, default=10_000_000)
    parser.add_argument("--preset", default="default")
    arguments = parser.parse_args()
    with fresh_home() as home:
        path = home.folder / "ratings.csv"
        known, test = generate(arguments.users, arguments.items, arguments.ratings)
        with duckdb.connect() as connection:
            connection.register("known", known).table("known").write_csv(str(path))
        print(f"{len(known['rating']):,} ratings by {len(np.unique(known['user_id'])):,} users", flush=True)
        del known
        print("import:", home.kgrec("import", path), flush=True)
        print("train:", home.kgrec(*TRAIN, "--preset", arguments.preset), flush=True)
        ids = (test[name].astype(str).tolist() for name in ("user_id", "item_id"))
        found, seconds, _ = timed_predictions(home, *ids)
        errors = found.ratings - test["rating"]
        print(f"predict: RMSE {np.sqrt(np.mean(errors**2)):.4f}, {1e6 * seconds / len(errors):.0f} µs a pair")


if __name__ == "__main__":
    main()
