"""Concurrent requests do this short work together on the event loop. Each function serves a `Batcher`."""

from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from kgrec.data.history import Profile
from kgrec.kernels import cores
from kgrec.kernels.arrays import Ragged
from kgrec.ranking.explain.reasons import Citations
from kgrec.ranking.lists.model import Listing
from kgrec.ranking.recommender import Prepared, Recommender
from kgrec.schema.replies import Prediction


class OnePair(NamedTuple):
    recommender: Recommender
    profile: Profile
    item_id: str


async def citations(pages: list[tuple[Recommender, Prepared, Listing]]) -> list[Citations | None]:
    return cores.each(Recommender.citations, *zip(*pages, strict=True))


async def predictions(asked: list[OnePair]) -> list[Prediction]:
    found = []
    for recommender, pairs in groupby(asked, attrgetter("recommender")):  # which differ across a swap
        _, profiles, item_ids = zip(*pairs, strict=True)
        items = Ragged(np.arange(len(profiles) + 1), recommender.catalogue.existing_rows(item_ids))
        estimates = recommender.predictor.estimates(profiles, items)
        found += estimates.predictions([profile.user_id for profile in profiles], item_ids)
    return found
