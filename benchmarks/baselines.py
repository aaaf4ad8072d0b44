"""The ranking baselines beside a peer's, on one fixed split and one thread.

SPLIT holds train.csv, valid.csv and test.csv. Every model learns from train.csv and the triples, and
its lists leave out valid.csv too. The peer writes user_id,item_id,rank to {out}. The exit status is 1
if a baseline's NDCG is more than 5% below its peer's.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from measuring import fresh_home, items_by_user, measured, ndcg_at_10, peer_command, rows_in

from kgrec.schema.recipes.request import TrainingRequest
from kgrec.settings import Settings
from kgrec.store import snapshots
from kgrec.store.database import Database
from kgrec.training.baselines.fit import BASELINES
from kgrec.training.engine.holdout import Holdout, hits_in
from kgrec.training.engine.run import Run, reuse_memory, use_threads
from kgrec.training.evaluation.metrics import ranking_metrics
from kgrec.training.evaluation.questions import TopItems
from kgrec.training.evaluation.trial import trial
from kgrec.training.experiments.protocol import Holdouts
from kgrec.training.experiments.trials import rank

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("split", type=Path)
parser.add_argument("triples", type=Path)
parser.add_argument("models", nargs="+", choices=[*BASELINES, "paper", "default", "auto"])
parser.add_argument("--epochs", type=int, default=500, help="The most, for the baselines and paper.")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--peer", metavar="COMMAND", help="May use {model}, {split}, {triples}, {epochs}, {out}.")
arguments = parser.parse_args()
files = {name: arguments.split / f"{name}.csv" for name in ("train", "valid", "test")}


def hiding(snapshot, path):
    users, items = (
        {key: row for row, key in enumerate(ids)} for ids in (snapshot.user_ids, snapshot.item_ids)
    )
    hide = np.isin(
        snapshot.log.pairs(), [users[row["user_id"]] << 32 | items[row["item_id"]] for row in rows_in(path)]
    )
    return Holdout(snapshot.where(~hide), snapshot.log.where(hide), False)


def served(split, settings):
    """Score `auto` through the code that serves it.

    It sets its own validation events aside, from train.csv.
    """
    users, valid = split.test.users, split.validation.hidden
    question = TopItems("auto", users, k=10 + int(np.diff(valid.offsets).max()))
    request = TrainingRequest(only="ranking", threads=1, seed=arguments.seed)
    lists = trial(
        split.validation.visible, request, Run(seed=arguments.seed), settings, {"": question}
    ).answers[""]
    first_unseen = np.argsort(hits_in(lists, users, valid), axis=1, kind="stable")[:, :10]
    return ranking_metrics(np.take_along_axis(lists, first_unseen, axis=1), users, split.test.hidden)


def trained(split, model):
    preset = {"preset": "paper", "settings": {"ranking.epochs": arguments.epochs}}
    recipe = TrainingRequest(**({} if model == "default" else preset)).recipes().ranking
    return rank(model if model in BASELINES else None, recipe, split, Run(seed=arguments.seed))


use_threads(1)
reuse_memory()
weakened = []
with fresh_home() as home:
    home.kgrec("import", *files.values(), arguments.triples)
    settings = Settings(home=home.folder)
    test = hiding(snapshots.read(Database.open(settings)), files["test"])
    split = Holdouts(hiding(test.visible, files["valid"]), test)
    for model in arguments.models:
        start = time.process_time()
        metrics = served(split, settings) if model == "auto" else trained(split, model)
        ndcg, recalls = metrics["ndcg"].mean(), metrics["recall"]
        note = f", best at epoch {metrics['epoch']}" if "epoch" in metrics else ""
        print(
            f"{model:<9}NDCG@10 {ndcg:.4f}  Recall@10 {recalls.mean():.4f} (standard error "
            f"{recalls.std() / len(recalls) ** 0.5:.4f})  {time.process_time() - start:.0f} s of CPU{note}",
            flush=True,
        )
        if arguments.peer and model in BASELINES:
            out = home.folder / f"{model}.csv"
            measured(peer_command(f"peer={arguments.peer}", **vars(arguments), model=model, out=out)[1])
            theirs = ndcg_at_10(items_by_user(out), files["test"])
            print(f"  peer   NDCG@10 {theirs:.4f}; kgrec's differs by {ndcg / theirs - 1:+.1%}", flush=True)
            weakened += [model] * bool(ndcg < 0.95 * theirs)
if weakened:
    sys.exit(f"More than 5% below the peer: {', '.join(weakened)}")
