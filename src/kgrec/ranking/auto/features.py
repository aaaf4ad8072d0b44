"""What the second stage reads of each candidate."""

import numpy as np

from kgrec.kernels.arrays import Floats, Ints
from kgrec.kernels.compiling import kernel
from kgrec.kernels.matmul import dot

from .dense import DENSE
from .readings import READINGS
from .sparse import MATRICES

SIGNALS = DENSE + MATRICES * READINGS
FEATURES = (
    *(f"kdgat {reading}" for reading in ("all", "recent", "latest")),
    *(
        f"{matrix} {reading}"
        for matrix in ("ease", "neighbours", "transitions")
        for reading in ("all", "recent", "latest", "rated")
    ),
    *(
        "facts all",
        "facts latest",
        "popularity",
        "mean rating",
        "position timed",
        "stage timed",
        "trend timed",
        "history",
        "relative popularity",
    ),
)
WIDTH, NEIGHBOURS_ALL = len(FEATURES), FEATURES.index("neighbours all")
# A slight excess of dislikes is common, and means little. The rest costs so many logits × its square.
SLIGHT_AVERSION, AVERSION = 0.25, 36.0


@kernel()
def features_of(
    rows: Ints,
    item_vectors: Floats,
    item_mean: Floats,
    queries: Floats,
    totals: Floats,
    overlap: Floats,
    statistics: Floats,
    trends: Floats,
    history: Ints,
    recency: Floats,
) -> tuple[Floats, Floats]:
    """[rows, FEATURES], and each row's penalty for resembling what the user dislikes."""
    usual_popularity, weight = 0.0, 1e-6
    for j, item in enumerate(history):
        usual_popularity, weight = (
            usual_popularity + abs(recency[j]) * statistics[item, 0],
            weight + abs(recency[j]),
        )
    features, penalties = np.empty((len(rows), WIDTH), np.float32), np.empty(len(rows), np.float32)
    usual, length = [dot(item_mean, queries[reading]) for reading in range(DENSE)], np.log1p(len(history))
    for at, row in enumerate(rows):
        for reading in range(DENSE):
            features[at, reading] = dot(item_vectors[row], queries[reading]) - usual[reading]
        for signal in range(DENSE, SIGNALS):
            features[at, signal] = totals[at, signal - DENSE]
        features[at, SIGNALS], features[at, SIGNALS + 1] = overlap[at, 0], overlap[at, 1]
        for column in range(statistics.shape[1]):
            features[at, SIGNALS + 2 + column] = statistics[row, column]
        features[at, -3], features[at, -2] = trends[row], length
        features[at, -1] = statistics[row, 0] - usual_popularity / weight
        aversion = max(overlap[at, 2] - SLIGHT_AVERSION, 0)
        penalties[at] = AVERSION * aversion**2 - min(features[at, NEIGHBOURS_ALL], 0)
    return features, penalties
