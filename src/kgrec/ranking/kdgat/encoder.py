"""ML-KDGATMoco's user encoder without torch. It gives exactly the vector that training would."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kgrec.bundle.format import Part
from kgrec.bundle.texts import Vocabulary
from kgrec.data.facts import FactScheme
from kgrec.kernels.arrays import Floats, Ints, read_only
from kgrec.kernels.compiling import kernel

from .network import Network, Transposes, UserNode, backward, forward


class UserEncoder:
    def __init__(self, part: Part) -> None:
        arrays = {name: read_only(array) for name, array in part.arrays.items()}
        self.item_vectors, self.user_vectors = arrays["item_vectors"], arrays["user_vectors"]
        self.user_ids = Vocabulary(arrays, "user_ids")
        self.temperature: float | None = part.info["temperature"]
        self.is_cosine = self.temperature is not None
        self.width = self.item_vectors.shape[1] - self.is_cosine  # of e*, without the bias
        numbers = {"slope": float(part.info["slope"]), "is_cosine": self.is_cosine}
        self.network = Network._make(map((arrays | numbers).get, Network._fields))
        self.transposes = Transposes._make(read_only(arrays[name].mT) for name in Transposes._fields)
        self._has_own_starts = len(arrays["starts"]) > 1
        self._scheme = FactScheme(part.info["user_buckets"])
        self._facts = {
            tuple(fact): row for row, fact in enumerate(part.info["user_facts"], len(self.item_vectors))
        }
        self.fact_count = len(self._facts)

    def node(self, user_id: str | None, attributes: Mapping[str, Any]) -> UserNode:
        start = self.user_ids.find(user_id) if user_id is not None and self._has_own_starts else None
        facts = [self._facts[fact] for fact in self._scheme.facts(attributes) if fact in self._facts]
        return UserNode(-1 if start is None else start, np.array(sorted(facts), np.int32))

    def encode(self, node: UserNode, items: Ints, weights: Floats) -> Floats:
        return _vector(self.network, node, items, weights[None])

    def influence(self, node: UserNode, items: Ints, weights: Floats, targets: Floats) -> Floats:
        """How much of each target vector's score would go with each item: [targets, items]."""
        encoded = forward(self.network, node, items, weights[None])
        return backward(self.network, self.transposes, encoded, items, np.array(targets[None]))


@kernel()
def _vector(network: Network, node: UserNode, items: Ints, weights: Floats) -> Floats:
    """Spares making Python objects of the rest of the encoding."""
    vector: Floats = forward(network, node, items, weights).vectors[0]
    return vector
