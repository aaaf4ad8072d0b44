"""ML-KDGATMoco's user encoder without torch. It gives exactly the vector that training would."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints, kernel, read_only
from ..bundle.format import Part
from ..bundle.texts import Vocabulary
from ..facts import FactScheme
from ..history import Profile
from ..intrinsics import prefetch_row

ATTENTION_SLOPE = np.float32(0.2)


class Person(NamedTuple):
    """What the encoder reads of a user besides their items."""

    start: int  # the row that they start from; −1 for the shared one
    facts: Ints  # their attribute values, as rows after the items


class Encoded(NamedTuple):
    vector: Floats
    shares: Floats  # π of each item, then of each fact
    states: Floats  # [L + 1, d] before and after each layer
    heard: Floats  # [L, d] e_N
    units: Floats  # the readout's hidden layer
    length: float  # of its output


class UserEncoder:
    def __init__(self, part: Part) -> None:
        self._arrays = arrays = {name: read_only(array) for name, array in part.arrays.items()}
        self.item_vectors, self.user_vectors = arrays["item_vectors"], arrays["user_vectors"]
        self.user_ids = Vocabulary(arrays, "user_ids")
        self.temperature: float | None = part.info["temperature"]
        self.is_cosine = self.temperature is not None
        self.width = self.item_vectors.shape[1] - self.is_cosine  # of e*, without the bias
        self._slope = np.float32(part.info["slope"])
        self._weights = arrays["tail_parts"], arrays["a"], arrays["values"], arrays["w1"], arrays["w2"]
        self._readout = arrays["w3"], arrays["b3"], arrays["w4"], arrays["b4"]
        self._scheme = FactScheme(part.info["user_buckets"])
        self._facts = {
            tuple(fact): row for row, fact in enumerate(part.info["user_facts"], len(self.item_vectors))
        }
        self.fact_count = len(self._facts)

    def person(self, profile: Profile) -> Person:
        start = None
        if profile.user_id is not None and len(self._arrays["starts"]) > 1:
            start = self.user_ids.find(profile.user_id)
        facts = [self._facts[fact] for fact in self._scheme.facts(profile.attributes) if fact in self._facts]
        return Person(-1 if start is None else start, np.array(sorted(facts), np.int32))

    def all_it_reads_of(self, profile: Profile) -> tuple[object, ...]:
        """What `person` depends on, which is quicker to compare than to work out."""
        return profile.attributes, profile.user_id if len(self._arrays["starts"]) > 1 else None

    def encode(self, person: Person, items: Ints, weights: Floats) -> Encoded:
        """For distinct items. One of weight w counts as w parallel edges, and as none unless w > 0."""
        start = self._arrays["starts"][person.start], self._arrays["start_parts"][person.start]
        layers: tuple[Any, ...] = *self._weights, self._slope, self._readout, self.is_cosine
        return Encoded(*_encode(items, weights, person.facts, *start, *layers))

    def influence(self, encoded: Sequence[Encoded], items: Ints, targets: Floats) -> Floats:
        """How much of each target's score would go with each item, to first order: [items, targets].

        The score sums over encodings of the same items, each with its own targets: [encodings, targets, d].
        Without item j, e_N moves by −π_j / (1 − π_j) · (v_j − e_N).
        """
        vector, shares, states, heard, units, length = (
            np.array(each)[:, None] for each in zip(*encoded, strict=True)
        )
        pulls, (_, _, values, w1, w2) = targets[..., : self.width], self._weights
        if self.is_cosine:  # back through the two scalings to length one, and the readout between them
            (w3, _, w4, _), joined = self._readout, states[:, :, 1:].reshape(len(encoded), 1, -1)
            pulls = _across(pulls, vector[..., : self.width])
            pulls /= length[..., None]
            pulls += _back(_back(pulls, w4) * (units > 0), w3)
            size = np.sqrt(np.vecdot(joined, joined) + 1e-20)[..., None]
            pulls = _across(pulls, joined / size) / size
        total, d = np.zeros((*pulls.shape[:2], len(items)), np.float32), w1.shape[1]
        for layer in range(len(w1)):
            e, e_n = states[:, :, layer], heard[:, :, layer]
            added = multiplied = pulls[..., layer * d : (layer + 1) * d]
            if self._slope != 1:
                added = added * np.where((e + e_n) @ w1[layer] > 0, 1, self._slope)
                multiplied = multiplied * np.where((e * e_n) @ w2[layer] > 0, 1, self._slope)
            on_heard = _back(added, w1[layer]) + _back(multiplied, w2[layer]) * e
            total += _back(on_heard, values[layer].take(items, axis=0)) - np.vecdot(on_heard, e_n)[..., None]
        shares = shares[..., : len(items)]
        return (total * (shares / np.maximum(1 - shares, 0.05))).sum(axis=0).T


def _across(pulls: Floats, unit: Floats) -> Floats:
    """The part of each that is at right angles to the unit vector."""
    return pulls - np.vecdot(pulls, unit)[..., None] * unit


def _back(pulls: Floats, weights: Floats) -> Floats:
    """pulls @ weights.T, as one product rather than one for each encoding."""
    return (np.concatenate(pulls) @ weights.T).reshape(*pulls.shape[:2], len(weights))


@kernel()
def _encode(
    items: Ints,
    item_weights: Floats,
    facts: Ints,
    start: Floats,
    start_part: Floats,
    tail_parts: Floats,
    a: Floats,
    values: Floats,
    w1: Floats,
    w2: Floats,
    slope: np.float32,
    readout: tuple[Floats, Floats, Floats, Floats],
    is_cosine: bool,
) -> tuple[Floats, Floats, Floats, Floats, Floats, float]:
    layers, d = w1.shape[0], w1.shape[1]
    tails = np.concatenate((items, facts))
    weights = np.concatenate((item_weights, np.ones(len(facts), np.float32)))

    # π = softmax of a · LeakyReLU(W_h h' + W_t t' + W_r r')
    shares = np.full(len(tails), -np.inf, np.float32)
    for tail in tails:
        prefetch_row(tail_parts, tail)
    for edge in range(len(tails)):
        if weights[edge] > 0:
            prefetch_row(values, tails[edge])
            theirs, score = tail_parts[tails[edge]], np.float32(0)
            for k in range(len(a)):
                z = start_part[k] + theirs[k]
                score += a[k] * (z if z > 0 else ATTENTION_SLOPE * z)
            shares[edge] = score
    if (weights > 0).any():
        shares = np.maximum(weights, np.float32(0)) * np.exp(shares - shares.max())
        shares /= shares.sum()
    else:
        shares[:] = 0

    # e ← LeakyReLU(W₁(e + e_N)) + LeakyReLU(W₂(e ⊙ e_N))
    states, heard = np.zeros((layers + 1, d), np.float32), np.zeros((layers, d), np.float32)
    states[0] = start
    for layer in range(layers):
        e, e_n = states[layer], heard[layer]
        for edge in range(len(tails)):
            if shares[edge] > 0:
                share, value = shares[edge], values[layer, tails[edge]]
                for j in range(d):
                    e_n[j] += share * value[j]
        added, multiplied = _times(e + e_n, w1[layer]), _times(e * e_n, w2[layer])
        for j in range(d):
            states[layer + 1, j] = max(added[j], slope * added[j]) + max(multiplied[j], slope * multiplied[j])

    joined = states[1:].ravel().copy()
    if not is_cosine:
        return joined, shares, states, heard, joined[:0], 1.0

    # u ← u + W₄ ReLU(W₃ u + b₃) + b₄, for u at length one
    w3, b3, w4, b4 = readout
    joined /= _length(joined)
    units = np.maximum(_times(joined, w3) + b3, np.float32(0))
    joined += _times(units, w4) + b4
    vector, length = np.ones(layers * d + 1, np.float32), _length(joined)
    vector[:-1] = joined / length
    return vector, shares, states, heard, units, float(length)


@kernel()
def _times(vector: Floats, matrix: Floats) -> Floats:
    product = np.zeros(matrix.shape[1], np.float32)
    for i, factor in enumerate(vector):
        if factor != 0:
            for j in range(len(product)):
                product[j] += factor * matrix[i, j]
    return product


@kernel()
def _length(vector: Floats) -> np.float32:
    return np.float32(np.sqrt((vector * vector).sum() + 1e-20))


@kernel()
def dots(vectors: Floats, rows: Ints, query: Floats) -> Floats:
    """vectors[rows] @ query, rounded the same way whichever other rows are asked for."""
    products = np.empty(len(rows), np.float32)
    for position in range(len(rows)):
        prefetch_row(vectors, rows[min(position + 4, len(rows) - 1)])
        vector, total = vectors[rows[position]], np.float32(0)
        for j in range(len(query)):
            total += vector[j] * query[j]
        products[position] = total
    return products
