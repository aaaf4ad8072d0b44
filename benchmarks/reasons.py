"""How faithful reasons are: does removing the cited item lower a score more than removing a random one?"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from measuring import fresh_home

from kgrec.live.state import Live
from kgrec.schema.options import RecommendOptions
from kgrec.settings import Settings
from kgrec.store.database import Database
from kgrec.store.user_ids import every_user_id

USERS = 200


def faithfulness(recommender, profiles, model):
    catalogue, random, wins, listed = recommender.catalogue, np.random.default_rng(0), [], 0

    def score_without(profile, gone, row):
        options = RecommendOptions(model=model, candidates=[catalogue.ids[row]])
        shorter = replace(profile, events=profile.events[profile.events.items != gone])
        return recommender.recommend([shorter], options)[0].items.scores[0]

    for profile, listing in zip(
        profiles, recommender.recommend(profiles, RecommendOptions(model=model, explain=True)), strict=True
    ):
        for row, reasons in zip(listing.items.rows, listing.reasons, strict=True):
            listed += 1
            cited = catalogue.find(reasons[0].get("item_id", ""))
            if cited is not None and len(others := profile.events.items[profile.events.items != cited]):
                wins.append(
                    score_without(profile, cited, row) < score_without(profile, random.choice(others), row)
                )
    return f"{model}: faithful in {np.mean(wins):.1%} of {len(wins)} cases, out of {listed} listed items"


def report(home):
    settings = Settings(home=home)
    database = Database.open(settings)
    live = Live.open(database, settings)
    user_ids = np.random.default_rng(0).permutation(every_user_id(database))[:USERS].tolist()
    for model in ("auto", "kdgat"):
        print(faithfulness(live.recommender, live.load_profiles(user_ids), model))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("interactions", type=Path)
    parser.add_argument("data", type=Path, help="A folder with the items, users and triples.")
    arguments = parser.parse_args()
    with fresh_home() as fresh:
        fresh.load(arguments.interactions, arguments.data)
        fresh.kgrec("train", "--only", "ranking")
        report(fresh.folder)
