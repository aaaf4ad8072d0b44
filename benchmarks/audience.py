"""Scores items' audiences on later purchases, beside the most active users.

SPLIT holds known.csv and cases.jsonl, in which each later visit has a user_id and the items of its `answer`.
The score is the share of an item's first 50 users who went on to take it, for items with five such takers.
"""

import argparse
import csv
import json
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path

import numpy as np

import kgrec

USERS, FEWEST_TAKERS = 50, 5

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("split", type=Path, metavar="SPLIT")
parser.add_argument("--model", type=Path, help="A home or a saved model that was trained on known.csv.")
parser.add_argument("--threads", type=int)
arguments = parser.parse_args()
known = arguments.split / "known.csv"
model = (
    kgrec.load(arguments.model)
    if arguments.model
    else kgrec.fit(known, only="ranking", threads=arguments.threads)
)

activity, had, later = Counter[str](), defaultdict(Counter[str]), defaultdict(set)
with known.open(newline="") as file:
    for event in csv.DictReader(file):
        activity[event["user_id"]] += 1
        had[event["item_id"]][event["user_id"]] += 1
for case in map(json.loads, (arguments.split / "cases.jsonl").read_text().splitlines()):
    for item_id in case["answer"] if case["user_id"] in activity else ():
        later[item_id].add(case["user_id"])
item_ids = sorted(item_id for item_id in had if len(later[item_id]) >= FEWEST_TAKERS)
most_active = [user_id for user_id, _ in activity.most_common()]


def report(name: str, lists: dict[str, list[str]]) -> None:
    shares = [len(later[item_id].intersection(lists[item_id])) / USERS for item_id in item_ids]
    print(f"  {name}: {np.mean(shares):.4f} (standard error {np.std(shares) / len(shares) ** 0.5:.4f})")


for include_seen in (True, False):
    print(f"{len(item_ids)} items, {'all users' if include_seen else 'users who never had the item'}")
    found, audiences = model.audience(item_ids, USERS, include_seen=include_seen), defaultdict(list)
    for item_id, user_id in zip(found["item_id"], found["user_id"], strict=True):
        audiences[str(item_id)].append(str(user_id))
    report("audience", audiences)
    others = {
        item_id: list(
            islice((user for user in most_active if include_seen or user not in had[item_id]), USERS)
        )
        for item_id in item_ids
    }
    report("most active users", others)
    if include_seen:
        buyers = {item_id: [user for user, _ in had[item_id].most_common()] for item_id in item_ids}
        report(
            "its most frequent takers, then the most active",
            {item_id: list(dict.fromkeys(buyers[item_id] + others[item_id]))[:USERS] for item_id in item_ids},
        )
