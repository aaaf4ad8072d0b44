"""Training against RecBole's KGAT, on one thread and the same rows (SPLIT/train.csv).

KGAT's log has a JSON line for each epoch, with `epoch` and `seconds` of training so far. Its lists are
user_id,item_id,rank. Neither side's time includes loading the data; only kgrec's includes validation.
"""

import argparse
import json
import math
from pathlib import Path

import numpy as np
from measuring import fresh_home, items_by_user, ndcg_at_10, rows_in

PAPER_EPOCHS = 10

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("split", type=Path, help="Holds train.csv, known.csv and test.csv.")
parser.add_argument("triples", type=Path)
parser.add_argument("--kgat-log", type=Path, required=True)
parser.add_argument("--kgat-lists", type=Path, required=True)
arguments = parser.parse_args()
test, known = arguments.split / "test.csv", items_by_user(arguments.split / "known.csv")

seconds = [json.loads(line)["seconds"] for line in arguments.kgat_log.read_text().splitlines()]
epoch = float(np.diff(seconds).min())
print(
    f"KGAT: NDCG@10 {ndcg_at_10(items_by_user(arguments.kgat_lists), test):.4f} after {len(seconds)} epochs"
)
print(f"  in {seconds[-1]:,.0f} s; at its quickest epoch's {epoch:.1f} s, {epoch * len(seconds):,.0f} s")

with fresh_home() as home:
    home.kgrec("import", arguments.split / "train.csv", arguments.triples)

    def train(*options):
        home.kgrec("train", "--only", "ranking", "--threads", 1, "--device", "cpu", *options)
        return home.version().timings["graph"] + home.version().timings["kdgat"]

    train("--set", "steps=1")  # compiles the kernels, once for each installation
    for label, options in (("default", []), ("default with 40 steps", ["--set", "steps=40"])):
        taken = train(*options)
        home.kgrec(
            "recommend", "--all", "--model", "kdgat", "-k", 200, "--out", out := home.folder / "lists.csv"
        )
        # Like KGAT's lists, these leave out the validation rows too.
        lists = {
            user: [item for item in items if item not in known[user]]
            for user, items in items_by_user(out).items()
        }
        ratio = epoch * len(seconds) / taken
        print(f"{label}: NDCG@10 {ndcg_at_10(lists, test):.4f} in {taken:.1f} s, {ratio:.0f} times sooner")
    # As many batches as KGAT's epoch has, although kgrec holds some rows out for validation.
    steps = PAPER_EPOCHS * math.ceil(len(rows_in(arguments.split / "train.csv")) / 4096)
    ours = train("--preset", "paper", "--set", f"steps={steps}") / PAPER_EPOCHS
    print(f"paper: {ours:.2f} s an epoch, {epoch / ours:.1f} times as fast")
