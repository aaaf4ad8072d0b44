"""Answers a trial's questions with the code that serves. Runs as a program, without torch."""

import pickle
import sys
from typing import Any

import numpy as np

from kgrec.bundle.parts import RATINGS
from kgrec.kernels.arrays import Floats, Ints
from kgrec.live.state import Live
from kgrec.rating.pairs import Pairs
from kgrec.schema.options import RecommendOptions
from kgrec.schema.records import Item
from kgrec.store import catalogue, changes, versions
from kgrec.store.database import Database

from .questions import Brief, Ratings, TopItems

USERS_AT_ONCE = 256


class Respondent:
    """Its store holds only the catalogue: histories come from the bundle."""

    def __init__(self, brief: Brief) -> None:
        self._brief, self._database = brief, Database.open(brief.settings)
        self._in_stock = self._everything = brief.event_counts.keys() | brief.item_attributes.keys()
        self._put(self._everything)
        blank: dict[str, Any] = {"settings": {}, "metrics": {}, "timings": {}, "notes": []}
        with self._database.write() as (connection, revision):
            changes.record(connection, revision, "item", brief.event_counts)
            counts: dict[str, Any] = {"data_revision": revision, "last_event": 0, "events": 0}
            versions.publish(connection, versions.Trained(checksum=brief.checksum, **counts, **blank))
        self._live = Live.open(self._database, brief.settings)
        self._recommender = self._live.recommender

    def answer(self, question: TopItems | Ratings) -> Ints | Floats | None:
        user_ids = [self._brief.user_ids[row] for row in question.users.tolist()]
        if isinstance(question, TopItems):
            return self._top_items(question, user_ids)
        return self._ratings(user_ids, self._ids_of(question.items))

    def _top_items(self, question: TopItems, user_ids: list[str]) -> Ints:
        self._stock(self._everything if question.among is None else set(self._ids_of(question.among)))
        options = RecommendOptions.model_validate({"model": question.model, "k": question.k})
        row_of = {item_id: row for row, item_id in enumerate(self._brief.item_ids)}
        rows = np.array([row_of[item_id] for item_id in self._live.catalogue.ids], np.int32)
        lists = np.full((len(user_ids), question.k), -1, np.int32)
        for start in range(0, len(user_ids), USERS_AT_ONCE):
            profiles = self._live.load_profiles(user_ids[start : start + USERS_AT_ONCE])
            for at, listing in enumerate(self._recommender.recommend(profiles, options), start):
                lists[at, : len(listing.items.rows)] = rows[listing.items.rows]
        return lists

    def _ratings(self, user_ids: list[str], item_ids: list[str]) -> Floats | None:
        if not self._live.bundle or RATINGS not in self._live.bundle.parts:
            return None
        pairs = Pairs(self._live.catalogue, user_ids, item_ids)
        return pairs.estimates(self._recommender.predictor, self._live.load_profiles(pairs.users)).ratings

    def _stock(self, item_ids: set[str]) -> None:
        """By stock rather than by `candidates`, whose ids would be looked up again for each user."""
        changed, self._in_stock = (item_ids ^ self._in_stock) & self._everything, item_ids
        self._put(changed)
        self._live.apply(self._live.read_changes())

    def _put(self, item_ids: set[str]) -> None:
        attributes = self._brief.item_attributes
        records = [
            Item(item_id=key, attributes=attributes.get(key, {}), available=key in self._in_stock)
            for key in sorted(item_ids)
        ]
        catalogue.put(self._database, "item", records)

    def _ids_of(self, rows: Ints) -> list[str]:
        return [self._brief.item_ids[row] for row in rows.tolist()]


if __name__ == "__main__":
    given: Brief = pickle.load(sys.stdin.buffer)
    respondent = Respondent(given)
    pickle.dump(
        {name: respondent.answer(asked) for name, asked in given.questions.items()}, sys.stdout.buffer
    )
