"""Item-kNN: each item of a history votes for its nearest items, by shrunk cosine."""

import numpy as np
import scipy.sparse as sp

from kgrec.kernels.arrays import Ints
from kgrec.training.signals.cooccurrence import cosines

from .lists import Histories, Leaders

TARGETS_AT_ONCE = 500


def related_items(histories: Histories) -> sp.csr_array:
    liked = histories.liked
    return cosines(liked.indptr.astype(np.int64), liked.indices.astype(np.int32), liked.data, liked.shape[1])


def knn_lists(histories: Histories, users: Ints, k: int) -> Ints:
    weights, leaders = related_items(histories).tocsc(), Leaders(histories, users, k)
    for targets in np.array_split(np.arange(weights.shape[1]), weights.shape[1] // TARGETS_AT_ONCE + 1):
        columns = weights[:, targets]
        inputs = np.unique(columns.indices)
        leaders.offer(inputs, targets, columns[inputs].toarray(order="C"))
    return leaders.lists()
