"""Short work that concurrent requests do together on the event loop. Each function serves a `Batcher`."""

from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from kgrec.history import Profile
from kgrec.ranking.model import Influence
from kgrec.ranking.recommender import Listing, Prepared, Recommender, influences_on
from kgrec.rating.raters import Ragged
from kgrec.rating.replies import Prediction


class OnePair(NamedTuple):
    recommender: Recommender
    profile: Profile
    item_id: str


async def influences(pages: list[tuple[Prepared, Listing]]) -> list[Influence | None]:
    return influences_on(pages)


async def predictions(asked: list[OnePair]) -> list[Prediction]:
    found = []
    for recommender, pairs in groupby(asked, attrgetter("recommender")):  # which differ across a swap
        _, profiles, item_ids = zip(*pairs, strict=True)
        items = Ragged(np.arange(len(profiles) + 1), recommender.live.catalogue.existing_rows(item_ids))
        estimates = recommender.predictor.estimates(profiles, items)
        found += estimates.predictions([profile.user_id for profile in profiles], item_ids)
    return found
