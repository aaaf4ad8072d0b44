"""The part of a bundle that is data rather than a model: histories, popularity and trends, as of training."""

import json
from dataclasses import fields

import msgspec
import numpy as np

from kgrec.data.catalogue import TrainedItems
from kgrec.data.choices import Choices
from kgrec.data.feedback import Feedback
from kgrec.data.history import NO_EVENTS, Events, Log, Profile
from kgrec.data.scale import Scale
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Floats

from .format import Part
from .texts import Texts, Vocabulary, pack

POPULARITY_HALF_LIFE = 30 * 86_400


def data_part(snapshot: Snapshot, feedback: Feedback, scale: Scale | None, skipped: dict[str, str]) -> Part:
    """`skipped` says, for each model that the data could not train, why not."""
    attributes = (snapshot.user_attributes.get(user_id) for user_id in snapshot.user_ids)
    item_count, approved = len(snapshot.item_ids), feedback.approved(snapshot.log, scale)
    return Part(
        arrays={
            **pack("user_ids", snapshot.user_ids),
            **pack("item_ids", snapshot.item_ids),
            **pack("user_attributes", (json.dumps(found) if found else "" for found in attributes)),
            "offsets": snapshot.log.offsets,
            **snapshot.log.events.columns(),
            "item_events": np.bincount(snapshot.log.events.items, minlength=item_count),
            "popularity": recent_popularity(approved, item_count),
            **Choices.of(approved).arrays(),
        },
        info={
            "revision": snapshot.revision,
            "type_names": snapshot.type_names,
            "skipped": skipped,
            "clock": float(np.nanmax(snapshot.log.events.timestamps, initial=0)),
        },
    )


def recent_popularity(log: Log, item_count: int) -> Floats:
    """Each item's users, a user counting half as much for every 30 days since they last touched it."""
    events = log.distinct().events
    dated = ~np.isnan(events.timestamps)
    weights = np.ones(len(events))
    if dated.any():
        # The present is where the log ends, and a few stray dates must not move it.
        present = float(np.quantile(events.timestamps[dated], 0.99, method="lower"))
        age = np.maximum(present - events.timestamps[dated], 0)
        weights[dated] = np.maximum(0.5 ** (age / POPULARITY_HALF_LIFE), 1e-3)
        weights[~dated] = weights[dated].mean()
    return np.bincount(events.items, weights, item_count).astype(np.float64)


class TrainedData:
    def __init__(self, part: Part) -> None:
        arrays = part.arrays
        self.revision: int = part.info["revision"]
        self.type_names: list[str | None] = part.info["type_names"]
        self.user_ids = Vocabulary(arrays, "user_ids")
        self.item_ids = Vocabulary(arrays, "item_ids")
        self.log = Log(arrays["offsets"], Events(*(arrays[column.name] for column in fields(Events))))
        self.item_events = arrays["item_events"]
        self.popularity = arrays["popularity"]
        self._attributes = Texts(arrays, "user_attributes")

    def items(self) -> TrainedItems:
        return TrainedItems(list(self.item_ids), self.popularity, self.item_events)

    def profile(self, user_id: str) -> Profile:
        """Return the user as they were at training, which is empty if they were unknown."""
        if (row := self.user_ids.find(user_id)) is None:
            return Profile(NO_EVENTS, {}, user_id)
        attributes = msgspec.json.decode(text) if (text := self._attributes[row]) else {}
        return Profile(self.log.of(row), attributes, user_id)
