"""The rating paper's baselines, from Surprise, which is an optional extra."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from kgrec.data.history import Log
from kgrec.data.scale import Scale
from kgrec.errors import Unavailable
from kgrec.kernels.arrays import Floats

NEIGHBOURS = 50  # as many as the preset `paper` has


def require_surprise() -> None:
    if not find_spec("surprise"):
        raise Unavailable(
            'The rating baselines need Surprise: run `pip install ".[baselines]"` in the checkout, '
            "or leave them out with `--row paper --row default`."
        )


def predict_with(name: str, known: Log, asked: Log, scale: Scale, seed: int) -> Floats:
    """Return a rating for each of `asked`, learned from `known`, which has one for each pair."""
    import surprise

    # Both neighbourhood methods work on deviations from a mean, as equation 4 does.
    neighbours = partial(surprise.KNNWithMeans, k=NEIGHBOURS, verbose=False)
    algorithms: dict[str, Callable[[], Any]] = {
        "UserCF": partial(neighbours, sim_options={"user_based": True}),
        "ItemCF": partial(neighbours, sim_options={"user_based": False}),
        "SlopeOne": surprise.SlopeOne,
        "SVD": partial(surprise.SVD, biased=False, random_state=seed),
        "BiasedSVD": partial(surprise.SVD, random_state=seed),
        "NMF": partial(surprise.NMF, random_state=seed),
    }
    # NMF needs positive ratings.
    shift = max(0.0, 1 - scale.low)
    ratings = known.events.ratings.clip(*scale) + shift
    columns = known.users.tolist(), known.events.items.tolist(), ratings.tolist(), [None] * len(ratings)
    dataset = surprise.Dataset(surprise.Reader(rating_scale=(scale.low + shift, scale.high + shift)))
    model = algorithms[name]().fit(dataset.construct_trainset(list(zip(*columns, strict=True))))
    pairs = zip(asked.users.tolist(), asked.events.items.tolist(), strict=True)
    return np.array([model.predict(user, item).est for user, item in pairs]) - shift
