"""The evidence for a prediction: how many neighbours it had, and how they rated."""

from collections.abc import Sequence

import numpy as np

from kgrec.data.history import Profile
from kgrec.kernels.arrays import Floats, Ints
from kgrec.schema.replies import Evidence, Source

from .neighbours import Similarities
from .predictor import Predictor

MOST_NAMED = 10
WITHOUT_NEIGHBOURS: dict[Source, str] = {
    "personalized": "No similar user has rated this item, so this rests on the user's other ratings.",
    "item_mean": "This user has rated nothing that the model knows, so this is the item's mean rating.",
    "user_mean": "The model does not know this item, so this is the user's mean rating.",
    "global_mean": "This user has no ratings and nor has the item, so this is the mean of all ratings.",
}


def evidence_for(
    predictor: Predictor, profile: Profile, items: Ints, sources: Sequence[Source], named: bool
) -> list[Evidence]:
    """Return the evidence for each of one user's items.

    With `named`, it may name users who were deleted since training.
    """
    similarities = predictor.similarities(profile)
    return [
        _of_neighbours(predictor, similarities, item, named)
        if similarities and source == "personalized"
        else _of_nobody(source, named)
        for item, source in zip(predictor.item_map.to_model(items).tolist(), sources, strict=True)
    ]


def _of_nobody(source: Source, named: bool) -> Evidence:
    evidence = Evidence(text=WITHOUT_NEIGHBOURS[source], neighbours=0, mean_rating=None, ratings={})
    if named:
        evidence["users"] = []
    return evidence


def _of_neighbours(predictor: Predictor, similarities: Similarities, item: int, named: bool) -> Evidence:
    rows, weights, ratings = predictor.model.neighbours.of(similarities, item)
    if not len(rows):
        return _of_nobody("personalized", named)
    mean = round(float(np.average(ratings, weights=weights)), 2)
    values, counts = np.unique(ratings, return_counts=True)
    evidence = Evidence(
        text=f"{len(rows)} similar users rated it {mean:.1f} on average."
        if len(rows) > 1
        else f"One similar user rated it {mean:g}.",
        neighbours=len(rows),
        mean_rating=mean,
        ratings={f"{value:g}": count for value, count in zip(values, counts.tolist(), strict=True)},
    )
    if named:
        closest = zip(rows[:MOST_NAMED].tolist(), _rounded(ratings), _rounded(weights), strict=False)
        evidence["users"] = [
            {"user_id": predictor.user_ids[row], "rating": rating, "similarity": weight}
            for row, rating, weight in closest
        ]
    return evidence


def _rounded(values: Floats) -> list[float]:
    return [round(value, 4) for value in values[:MOST_NAMED].tolist()]
