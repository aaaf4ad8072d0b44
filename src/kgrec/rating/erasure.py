"""Removes users from a trained rating model."""

from dataclasses import replace

import numpy as np

from kgrec.bundle.format import Part
from kgrec.bundle.texts import Texts, pack
from kgrec.kernels.arrays import offsets_of

BY_USER = ("user_sizes", "user_vectors", "user_states", "user_digests")
BY_RATING = ("rater_ratings", "rater_deviations")


def without_users(part: Part, user_ids: set[str]) -> Part:
    """Their ids, ratings and vectors go. What everyone's ratings taught about the items stays."""
    arrays = dict(part.arrays)
    stored = list(Texts(arrays, "user_ids"))
    stays = np.array([user_id not in user_ids for user_id in stored], bool)
    kept = stays[arrays["raters"]]
    arrays |= pack("user_ids", (user_id for user_id in stored if user_id not in user_ids))
    arrays |= {name: arrays[name][stays] for name in BY_USER}
    arrays |= {name: arrays[name][kept] for name in BY_RATING}
    arrays["raters"] = (np.cumsum(stays, dtype=np.int32) - 1)[arrays["raters"][kept]]
    arrays["rater_offsets"] = offsets_of(kept.astype(np.int8))[arrays["rater_offsets"]]
    return replace(part, arrays=arrays)
