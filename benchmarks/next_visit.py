"""Trains up to one moment through the library, and scores each later visit.

SPLIT holds known.csv, split.json with {"repeats": true or false}, and cases.jsonl. Each case has a user_id,
the time `at`, the user's `history` since known.csv, and the `answer`. DATA holds the items and triples.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

import kgrec

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("splits", type=Path, nargs="+", metavar="SPLIT", help="They share the first's known.csv.")
parser.add_argument("--threads", type=int)
arguments = parser.parse_args()
others = {kind: next(arguments.data.glob(f"{kind}.csv*"), None) for kind in ("items", "users", "triples")}

start = time.perf_counter()
model = kgrec.fit(arguments.splits[0] / "known.csv", **others, only="ranking", threads=arguments.threads)
print(f"fit in {time.perf_counter() - start:.0f} s: {model.metrics} {' '.join(model.notes)}", flush=True)
gains = 1 / np.log2(np.arange(10) + 2)
for split in arguments.splits:
    repeats, scores = json.loads((split / "split.json").read_text())["repeats"], []
    for case in map(json.loads, (split / "cases.jsonl").read_text().splitlines()):
        found = model.recommend(case["user_id"], history=case["history"], at=case["at"], include_seen=repeats)
        hits = np.isin(list(found["item_id"]), case["answer"])
        scores.append(gains[: len(hits)] @ hits / gains[: len(case["answer"])].sum())
    error = np.std(scores) / len(scores) ** 0.5
    print(f"{split}: NDCG@10 {np.mean(scores):.4f} (standard error {error:.4f})", flush=True)
