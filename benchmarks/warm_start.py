"""A warm start after 5% more events, beside a full training on the same rows."""

import argparse
import shutil
from pathlib import Path

from measuring import fresh_home, items_by_user, ndcg_at_10

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "split", type=Path, help="Holds known.csv, whose last rows are the new ones, and test.csv."
)
parser.add_argument("data", type=Path, help="A folder with the items, users and triples.")
arguments, train_options = parser.parse_known_args()
header, *rows = (arguments.split / "known.csv").read_text(encoding="utf-8").splitlines()
old = round(len(rows) / 1.05)


def report(label, home, cost=None):
    scores = []
    for model in ("kdgat", "auto"):
        home.kgrec("recommend", "--all", "--model", model, "--out", out := home.folder / "lists.csv")
        scores.append(f"{model} {ndcg_at_10(items_by_user(out), arguments.split / 'test.csv'):.4f}")
    print(
        f"{label}: NDCG@10 {', '.join(scores)}" + (f"; {cost}; {home.version().timings}" if cost else ""),
        flush=True,
    )


with fresh_home() as warm, fresh_home() as full:
    for name, part in (("old.csv", rows[:old]), ("new.csv", rows[old:])):
        (warm.folder / name).write_text("\n".join([header, *part]), encoding="utf-8")
    warm.load(warm.folder / "old.csv", arguments.data)
    warm.kgrec("train", *train_options)
    warm.kgrec("import", warm.folder / "new.csv")
    shutil.copytree(warm.folder, full.folder, dirs_exist_ok=True)
    report("not retrained", warm)
    report("warm start", warm, warm.kgrec("train", "--warm-start", *train_options))
    report("full training", full, full.kgrec("train", *train_options))
