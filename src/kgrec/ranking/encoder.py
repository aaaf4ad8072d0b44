"""ML-KDGATMoco's user encoder without torch. It gives exactly the vector that training would."""

import numpy as np

from kgrec.bundle.format import Part
from kgrec.bundle.texts import Vocabulary
from kgrec.data.facts import FactScheme
from kgrec.data.history import Profile
from kgrec.kernels.arrays import Floats, Ints, read_only
from kgrec.kernels.compiling import kernel

from .network import Network, Person, Transposes, backward, forward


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

    def person(self, profile: Profile) -> Person:
        start = None
        if profile.user_id is not None and self._has_own_starts:
            start = self.user_ids.find(profile.user_id)
        facts = [self._facts[fact] for fact in self._scheme.facts(profile.attributes) if fact in self._facts]
        return Person(-1 if start is None else start, np.array(sorted(facts), np.int32))

    def all_it_reads_of(self, profile: Profile) -> tuple[object, ...]:
        """What `person` depends on, which is quicker to compare than to work out."""
        return profile.attributes, profile.user_id if self._has_own_starts else None

    def encode(self, person: Person, items: Ints, weights: Floats) -> Floats:
        return _vector(self.network, person, items, weights[None])

    def influence(self, person: Person, items: Ints, weights: Floats, targets: Floats) -> Floats:
        """How much of each target vector's score would go with each item: [targets, items]."""
        encoded = forward(self.network, person, items, weights[None])
        return backward(self.network, self.transposes, encoded, items, np.array(targets[None]))


@kernel()
def _vector(network: Network, person: Person, items: Ints, weights: Floats) -> Floats:
    """Spares making Python objects of the rest of the encoding."""
    vector: Floats = forward(network, person, items, weights).vectors[0]
    return vector
