"""Stores the users who serve as neighbours: their vectors, and who rated each item how."""

from dataclasses import replace

import numpy as np

from kgrec.bundle.format import Part
from kgrec.data.history import Log
from kgrec.kernels.arrays import Array, damped_means, offsets_of, read_only, unit_rows
from kgrec.rating.factors import Factors
from kgrec.rating.raters import ragged, read_raters
from kgrec.rating.sequence import Lstm, digest
from kgrec.training.engine.run import Run

from .data import RatingData

ITEM_DAMPING = 3.0
NO_TARGETS = ragged([[]])


def with_raters(part: Part, data: RatingData, log: Log, traits: list[list[int]], run: Run) -> Part:
    """Each user goes through the code that serves them, so a stored vector is the one a request gets."""
    arrays = {name: read_only(array) for name, array in part.arrays.items()}
    sequence = Lstm(arrays, part.info["window"])
    factors = Factors(arrays) if "factor_vectors" in arrays else None
    items, ratings, item_count = log.events.items, data.standard(log), len(data.item_ids)
    vectors = np.empty((log.user_count, arrays["item_outputs"].shape[1]), np.float32)
    digests = np.empty(log.user_count, np.int64)
    deviations = ratings - damped_means(log.users, ratings, log.user_count, 0)[log.users]
    for user in range(log.user_count):
        own, raters = (
            slice(log.offsets[user], log.offsets[user + 1]),
            read_raters([log.of(user)], [user], data.units),
        )
        vectors[user] = sequence.vector(raters.items, raters.ratings)
        digests[user] = digest(raters.items, raters.ratings)
        if factors:
            deviations[own] = factors.estimates(raters, ragged([traits[user]]), NO_TARGETS).residuals
        if user % 1000 == 0:
            run.report("Ratings: neighbours", user / log.user_count)
    by_item, sizes = np.argsort(items, kind="stable"), np.bincount(items, minlength=item_count)
    means = damped_means(items, ratings, item_count, ITEM_DAMPING)
    spreads = np.sqrt(
        1 + damped_means(items, (ratings - means[items]) ** 2 - 1, item_count, 4 * ITEM_DAMPING)
    )
    added: dict[str, Array] = {
        "user_states": vectors,
        "user_digests": digests,
        "user_centre": vectors.mean(axis=0),
        "user_vectors": unit_rows(vectors - vectors.mean(axis=0)),
        "user_sizes": np.diff(log.offsets).astype(np.float32),
        "rater_offsets": offsets_of(sizes),
        "raters": log.users[by_item],
        "rater_ratings": log.events.ratings[by_item],
        "rater_deviations": deviations[by_item],
        "item_statistics": np.stack([means, spreads, sizes], axis=1, dtype=np.float32),
    }
    return replace(part, arrays={**part.arrays, **added})
