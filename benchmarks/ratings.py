"""Accuracy, interval coverage and speed of rating prediction, beside other libraries on the same folds.

    python benchmarks/ratings.py DATA [--folds 0 1] [--presets default paper] [--peers myfm surprise]

DATA is a folder with `interactions.csv[.gz]` (user_id, item_id, rating, timestamp), and any of `items`,
`users` and `triples`. The ratings are shuffled and dealt into five folds; each is predicted from the other
four. Everything runs on one thread. Training is timed as a whole command, from its start to its exit.

The peers need `pip install pandas myfm scikit-surprise 'setuptools<80'`, here or in the Python that
--peer-python names.
"""

import argparse
import csv
import gzip
import json
import os
import sys
import time
from pathlib import Path

os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")

import numpy as np
from measuring import Cost, fresh_home, measured

TRAIN = ["train", "--only", "ratings", "--device", "cpu", "--threads", "1"]
FOLDS = 5
SINGLE_PAIRS = 2_000
CATALOGUE = ("items", "users", "triples")


def read_rows(path):
    with gzip.open(path, "rt", newline="") if path.suffix == ".gz" else path.open(newline="") as file:
        return list(csv.DictReader(file))


def write_fold(data, fold, folder, without):
    """known.csv and test.csv. Returns the true ratings."""
    rows = read_rows(next(data.glob("interactions.csv*")))
    order = np.random.RandomState(0).permutation(len(rows))
    is_test = np.arange(len(rows)) % FOLDS == fold
    for name, positions in (("known", order[~is_test]), ("test", order[is_test])):
        with (folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, [c for c in rows[0] if c not in without], extrasaction="ignore")
            writer.writeheader()
            writer.writerows(rows[position] for position in positions)
    return np.array([float(rows[position]["rating"]) for position in order[is_test]])


def columns(path):
    rows = read_rows(path)
    return [[row[name] for row in rows] for name in ("user_id", "item_id", "rating")]


def timed_predictions(home, user_ids, item_ids):
    """What `kgrec predict` does between reading its file and writing the result; then one pair at a time."""
    from kgrec.live.state import Live
    from kgrec.rating.pairs import Pairs
    from kgrec.rating.predictor import Predictor
    from kgrec.settings import Settings
    from kgrec.store.database import Database

    settings = Settings(home=home.folder)
    live = Live.open(Database.open(settings), settings)
    predictor, started = Predictor(live.bundle, live.catalogue), time.process_time()
    pairs = Pairs(live.catalogue, user_ids, item_ids)
    estimates = pairs.estimates(predictor, live.load_profiles(pairs.users))
    seconds, random = time.process_time() - started, np.random.default_rng(0)
    users = random.permutation(pairs.users)[:SINGLE_PAIRS].tolist()
    items = random.choice(sorted(set(item_ids)), len(users)).tolist()
    profiles, started = live.load_profiles(users), time.process_time()
    for user_id, item_id, profile in zip(users, items, profiles, strict=True):
        Pairs(live.catalogue, [user_id], [item_id]).predictions(predictor, [profile])
    return estimates, seconds, (time.process_time() - started) / len(users)


def myfm(known, test):
    """Bayesian SVD++, with implicit feedback for both users and items."""
    import scipy.sparse as sp
    from myfm import MyFMRegressor, RelationBlock

    ratings = np.array(known[2], float)
    users, items = (np.unique(known[side] + test[side], return_inverse=True)[1] for side in (0, 1))
    size = len(ratings)
    rated = sp.csr_matrix((np.ones(size), (users[:size], items[:size])), (users.max() + 1, items.max() + 1))
    fitting, predicting = [], []
    for rows, matrix in ((users, rated), (items, rated.T.tocsr())):
        implicit = matrix.multiply(matrix.getnnz(axis=1).clip(1)[:, None] ** -0.5)
        features = sp.hstack([sp.identity(matrix.shape[0]), implicit], format="csr")
        fitting.append(RelationBlock(rows[:size], features))
        predicting.append(RelationBlock(rows[size:], features))
    model = MyFMRegressor(rank=24 if size >= 300_000 else 10)
    model.fit(None, ratings, X_rel=fitting, group_shapes=[*rated.shape, *rated.shape[::-1]], n_iter=120)
    return lambda: model.predict(None, X_rel=predicting).clip(ratings.min(), ratings.max())


def surprise(known, test):
    """User-based KNNWithMeans, at its default settings."""
    import pandas as pd
    from surprise import Dataset, KNNWithMeans, Reader

    rows = pd.DataFrame({"user": known[0], "item": known[1], "rating": np.array(known[2], float)})
    data = Dataset.load_from_df(rows, Reader(rating_scale=(rows.rating.min(), rows.rating.max())))
    model = KNNWithMeans(verbose=False).fit(data.build_full_trainset())
    return lambda: [model.predict(user, item).est for user, item in zip(*test[:2], strict=True)]


PEERS = {"myfm": myfm, "surprise": surprise}


def be_peer(name, folder):
    predict = PEERS[name](columns(folder / "known.csv"), columns(folder / "test.csv"))
    started = time.process_time()
    ratings = list(predict())
    (folder / f"{name}.json").write_text(json.dumps([ratings, time.process_time() - started]))


def show(name, fold, truth, ratings, training, predicting):
    errors = np.asarray(ratings) - truth
    print(
        f"{name:<9} fold {fold}  RMSE {np.sqrt(np.mean(errors**2)):.4f}  MAE {np.abs(errors).mean():.4f}  "
        f"trains in {training}  {1e6 * predicting / len(truth):.1f} µs a pair",
        flush=True,
    )


def compare(arguments, fold, home):
    folder = home.folder
    truth = write_fold(arguments.data, fold, folder, arguments.without)
    names = [name for name in CATALOGUE if name not in arguments.without]
    files = [path for name in names for path in arguments.data.glob(f"{name}.csv*")]
    home.kgrec("import", folder / "known.csv", *files)
    user_ids, item_ids, _ = columns(folder / "test.csv")
    for preset in arguments.presets:
        training = home.kgrec(*TRAIN, "--preset", preset, *(f"--set={change}" for change in arguments.set))
        found, seconds, alone = timed_predictions(home, user_ids, item_ids)
        show(preset, fold, truth, found.ratings, training, seconds)
        held, widths = (found.lows <= truth) & (truth <= found.highs), found.highs - found.lows
        print(f"  intervals hold {held.mean():.1%}, and are {widths.mean():.2f} wide")
        print(f"  one pair alone, of a random user and item, takes {1e6 * alone:.0f} µs")
        print(f"  validation: {home.version().metrics}", flush=True)
    for name in arguments.peers:
        wall, cpu, peak = measured([arguments.peer_python, __file__, folder, "--be", name])
        ratings, seconds = json.loads((folder / f"{name}.json").read_text())
        # Less its predicting, at the share of a core that it had.
        show(name, fold, truth, ratings, Cost(wall * (1 - seconds / cpu), cpu - seconds, peak), seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", nargs="+", type=int, choices=range(FOLDS), default=[0])
    parser.add_argument("--presets", nargs="*", choices=["default", "paper"], default=["default", "paper"])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for `kgrec train`")
    parser.add_argument("--without", nargs="+", choices=[*CATALOGUE, "timestamp"], default=[])
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=[])
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--be", choices=PEERS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.be:
        be_peer(arguments.be, arguments.data)
        return
    for fold in arguments.folds:
        with fresh_home() as home:
            compare(arguments, fold, home)


if __name__ == "__main__":
    main()
