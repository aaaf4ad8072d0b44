"""For a user with attributes and no events: how such users differ from the mean, and what is popular."""

import numpy as np
import scipy.sparse as sp

from kgrec.bundle.format import Part
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Floats, Ragged
from kgrec.ranking.kdgat.encoder import UserEncoder

SHRINK = 5  # users
RARE = 0.1  # users


def attributes_part(snapshot: Snapshot, kdgat: Part, popularity: Floats) -> Part:
    encoder, active = UserEncoder(kdgat), np.flatnonzero(np.diff(snapshot.log.offsets))
    users = encoder.user_vectors[active] / (encoder.temperature or 1)  # times an item's vector, a logit
    users -= (mean := users.mean(axis=0))
    attributes = (snapshot.user_attributes.get(snapshot.user_ids[row], {}) for row in active.tolist())
    offsets, facts = Ragged.of_arrays([encoder.node(None, own).facts for own in attributes])
    cells = np.ones(len(facts), np.float32), facts - len(snapshot.item_ids), offsets
    having = sp.csr_array(cells, (len(active), encoder.fact_count))
    leanings = having.T @ users / (having.sum(axis=0) + SHRINK)[:, None]
    return Part(
        {
            "user_mean": mean,
            "fact_leanings": leanings.astype(np.float32),
            "recent_popularity": np.log(popularity + RARE).astype(np.float32),
        }
    )
