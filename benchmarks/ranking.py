"""Top-10 accuracy, time and memory through the command line, beside any peers.

SPLIT holds known.csv and test.csv; if it also holds new.csv, only those items are ranked. DATA holds
the data set's items, users and triples. A peer writes user_id,item_id,rank to {out}.
"""

import argparse
import shutil
from pathlib import Path

from measuring import fresh_home, items_by_user, measured, ndcg_at_10, peer_command

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("split", type=Path)
parser.add_argument("data", type=Path)
parser.add_argument(
    "--peer", action="append", default=[], metavar="NAME=COMMAND", help="May use {split}, {data}, {out}."
)
parser.add_argument("--keep", type=Path, help="Copy the home, with its model and lists, to here.")
arguments, train_options = parser.parse_known_args()
split, test = arguments.split, arguments.split / "test.csv"

with fresh_home() as home:
    folder = home.folder
    print(f"{split.name}: import {home.load(split / 'known.csv', arguments.data)}")
    print(f"  train {home.kgrec('train', '--only', 'ranking', *train_options)}, {home.version().timings}")
    print(f"  {home.version().metrics} {' '.join(home.version().notes)}")
    among = ["--among", split / "new.csv"] if (split / "new.csv").exists() else []
    for model in ("auto",) if among else ("popular", "kdgat", "auto"):
        out = folder / f"{split.name}-{model}.csv"
        cost = home.kgrec("recommend", "--all", "--model", model, *among, "--out", out)
        print(
            f"  {model:<8} NDCG@10 {ndcg_at_10(items_by_user(out), test):.4f}  recommend {cost}", flush=True
        )
    if arguments.keep:
        shutil.copytree(folder, arguments.keep)
    for peer in arguments.peer:
        name, command = peer_command(peer, split=split, data=arguments.data, out=(out := folder / "peer.csv"))
        cost = measured(command)
        print(
            f"  {name:<8} NDCG@10 {ndcg_at_10(items_by_user(out), test):.4f}  tune, fit and recommend {cost}",
            flush=True,
        )
