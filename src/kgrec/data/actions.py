"""Adds events that a caller sent along, and that are not stored, to a history."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kgrec.schema.records import Action

from .catalogue import UNKNOWN, Catalogue
from .feedback import Feedback
from .history import Events, Log, Profile, in_time_order

# The present moves in steps, so that a history which is sent again is found in the cache.
STEP_SECONDS = 60
SECONDS_APART = 1e-3


def with_actions(
    profile: Profile, actions: Sequence[Action], catalogue: Catalogue, feedback: Feedback
) -> Profile:
    """Actions without a time happened just now, one after another."""
    if not actions:
        return profile
    now = np.nanmax(profile.events.timestamps[-1:], initial=time.time() // STEP_SECONDS * STEP_SECONDS)
    times = np.array([action.timestamp for action in actions], np.float64)
    times[np.isnan(times)] = now + SECONDS_APART * np.arange(1, np.isnan(times).sum() + 1)
    item_ids, type_names = (
        [action.item_id for action in actions],
        [action.type or (action.order_id and "purchase") for action in actions],
    )
    positions, ratings = np.arange(len(actions)), np.array([action.rating for action in actions], np.float32)
    added, order = in_time_order(Events(positions, ratings, times, positions), item_ids, type_names)
    added = replace(added, items=catalogue.rows(item_ids)[order], types=feedback.codes(type_names)[order])
    events = Log.of_histories([profile.events, added[added.items != UNKNOWN]]).events
    return replace(
        profile, events=events[np.argsort(np.nan_to_num(events.timestamps, nan=-np.inf), kind="stable")]
    )
