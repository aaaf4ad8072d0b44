"""The vectors that `auto` gives to users: ML-KDGATMoco's, turned towards what its encoder cannot read."""

import numpy as np

from kgrec.bundle.format import Part
from kgrec.kernels.arrays import Floats, Ints, Ragged, unit_rows
from kgrec.kernels.compiling import kernel
from kgrec.kernels.matmul import dot, normalise
from kgrec.ranking.preferences import Preferences
from kgrec.ranking.requests import Requests

from .encoder import UserEncoder
from .network import Network, Transposes, UserNode, backward, forward

TRUST = 0.4  # leanings overlap, and are measured on the users that they were fitted to


class UserVectors:
    def __init__(self, encoder: UserEncoder, attributes: Part, has_times: bool) -> None:
        self.encoder, self.mean = encoder, attributes.arrays["user_mean"]
        self._leanings = attributes.arrays["fact_leanings"]
        self._weightings = 3 if has_times else 1  # all, recent and latest

    def of(self, requests: Requests) -> Floats:
        """Return a vector for each weighting of each history, [B, weightings, d]."""
        return requests.once(self._encode)

    def leaning(self, node: UserNode) -> Floats:
        """Return how users with these attribute values differ from the mean user."""
        return TRUST * self._leanings[node.facts - len(self.encoder.item_vectors)].sum(axis=0)

    def influence(self, requests: Requests, position: int, targets: Floats, slopes: Floats) -> Floats:
        """Return what each history item adds to Σ slope × (vector · target), as [targets, history]."""
        encoder, node = self.encoder, requests.once(self._nodes)[position]
        return _influence(
            encoder.network, encoder.transposes, node, requests.preferences, position, targets, slopes
        )

    def _nodes(self, requests: Requests) -> list[UserNode]:
        return [self.encoder.node(one.user_id, one.attributes) for one in requests.each]

    def _encode(self, requests: Requests) -> Floats:
        nodes, width = requests.once(self._nodes), self.encoder.width
        starts, facts = np.array([node.start for node in nodes]), Ragged.of_arrays([n.facts for n in nodes])
        vectors, liked = _encode(self.encoder.network, starts, facts, requests.preferences, self._weightings)
        for position, (request, weight) in enumerate(zip(requests.each, liked.tolist(), strict=True)):
            if len(request.new_items):
                new = float(np.linalg.norm(request.new_items))
                _turn(vectors[position], unit_rows(request.new_items), new / (new + weight))
            elif not weight:  # dislikes alone say where not to look, so attributes say where to
                _turn(vectors[position], unit_rows((self.mean + self.leaning(nodes[position]))[:width]), 1.0)
        return vectors


@kernel()
def _encode(
    network: Network, starts: Ints, facts: Ragged, preferences: Preferences, weightings: int
) -> tuple[Floats, Floats]:
    """Also return the sum of each history's positive weights."""
    width = network.w1.shape[0] * network.w1.shape[1] + network.is_cosine
    vectors, liked = np.empty((len(starts), weightings, width), np.float32), np.zeros(len(starts))
    for user, start in enumerate(starts):
        items, weights = _history(preferences, user, weightings)
        node = UserNode(start, facts.rows[facts.offsets[user] : facts.offsets[user + 1]])
        own = forward(network, node, items, weights).vectors
        for r in range(weightings):
            for j in range(width):
                vectors[user, r, j] = own[r, j]
        for weight in weights[0]:
            liked[user] += max(weight, 0)
    return vectors, liked


@kernel()
def _influence(
    network: Network,
    transposes: Transposes,
    node: UserNode,
    preferences: Preferences,
    user: int,
    targets: Floats,
    slopes: Floats,
) -> Floats:
    items, weights = _history(preferences, user, slopes.shape[1])
    pulls = np.empty((len(weights), *targets.shape), np.float32)
    for r in range(len(weights)):
        for t in range(len(targets)):
            for j in range(targets.shape[1]):
                pulls[r, t, j] = slopes[t, r] * targets[t, j]
    return backward(network, transposes, forward(network, node, items, weights), items, pulls)


@kernel()
def _history(preferences: Preferences, user: int, weightings: int) -> tuple[Ints, Floats]:
    start, stop = preferences.offsets[user], preferences.offsets[user + 1]
    weights = np.empty((weightings, stop - start), np.float32)
    for j in range(start, stop):
        for r in range(weightings):
            weights[r, j - start] = preferences.weightings[j, r]
    return preferences.items[start:stop], weights


@kernel()
def _turn(vectors: Floats, direction: Floats, share: float) -> None:
    """Turn each vector towards the direction by that share. It keeps its length, if it has one."""
    for r in range(len(vectors)):
        vector = vectors[r, : len(direction)]
        length = np.sqrt(dot(vector, vector)) or np.float32(1)
        for j in range(len(vector)):
            vector[j] = (1 - share) * vector[j] / length + share * direction[j]
        normalise(vector)
        for j in range(len(vector)):
            vector[j] *= length
