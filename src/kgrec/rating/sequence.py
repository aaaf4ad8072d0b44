"""The trained LSTM, without torch: a user's ratings in time order -> their vector."""

from collections.abc import Mapping

import numpy as np

from kgrec.kernels.arrays import Array, Floats, Ints, Ragged
from kgrec.kernels.compiling import kernel

from .raters import NOBODY, Raters

USER_DAMPING = 5.0  # a user's bias is shrunk as if by this many ordinary ratings
FNV_PRIME = 0x100000001B3
NETWORK = ("item_directions", "rating_inputs", "item_gates", "lstm_weights", "linear_weights")


def nearest_levels(levels: Floats, ratings: Floats) -> Ints:
    """Return which of the sorted rating values, each a relation of the graph, is closest to each rating."""
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, ratings)


class Lstm:
    """Reading a history is the dearest step, so training stores each user's vector and a digest of it."""

    def __init__(self, arrays: Mapping[str, Array], window: int) -> None:
        self._arrays, self._window = arrays, window
        self._network = tuple(arrays[name] for name in NETWORK)

    def vectors(self, raters: Raters) -> Floats:
        """Return [users, hidden]: the stored vector where the ratings are the same, and else a new one."""
        vectors, changed = _stored_vectors(raters, self._arrays["user_digests"], self._arrays["user_states"])
        for user in changed.tolist():
            own = slice(raters.offsets[user], raters.offsets[user + 1])
            vectors[user] = self.vector(raters.items[own], raters.ratings[own])
        return vectors

    def vector(self, items: Ints, ratings: Floats) -> Floats:
        """Return Linear([last state ‖ mean state]) over the latest ratings. There must be one."""
        items, ratings = items[-self._window :], ratings[-self._window :]
        unbiased = ratings - self._arrays["item_biases"][items]
        surprises = unbiased - unbiased.sum() / np.float32(len(items) + USER_DAMPING)
        return _encode(items, nearest_levels(self._arrays["levels"], ratings), surprises, *self._network)

    def estimates(self, raters: Raters, vectors: Floats, targets: Ragged) -> Floats:
        """Return the LSTM's own estimate: mean_u + b_i + x_u · o_i."""
        return _estimates(raters, vectors, targets, self._arrays["item_biases"], self._arrays["item_outputs"])


@kernel()
def digest(items: Ints, ratings: Floats) -> int:
    """Return FNV-1a over the items and the ratings' bits, in order."""
    state = len(items)
    for item, bits in zip(items, ratings.view(np.int32)):  # noqa: B905 (numba's zip has no `strict`)
        state = ((state ^ item) * FNV_PRIME ^ bits) * FNV_PRIME
        state ^= state >> 32  # floats differ in their high bits, which multiplying never moves down
    return state


@kernel()
def _stored_vectors(raters: Raters, digests: Ints, states: Floats) -> tuple[Floats, Ints]:
    """Return the stored vectors that still hold, and the users with ratings for whom none does."""
    vectors = np.zeros((len(raters.means), states.shape[1]), np.float32)
    changed = np.zeros(len(vectors), np.bool_)
    for user, row in enumerate(raters.stored_rows):
        start, stop = raters.offsets[user], raters.offsets[user + 1]
        if row != NOBODY and digests[row] == digest(raters.items[start:stop], raters.ratings[start:stop]):
            for k in range(states.shape[1]):
                vectors[user, k] = states[row, k]
        else:
            changed[user] = start < stop
    return vectors, np.flatnonzero(changed)


@kernel()
def _estimates(raters: Raters, vectors: Floats, targets: Ragged, biases: Floats, outputs: Floats) -> Floats:
    """Unlike BLAS, it gives a pair the same bits whichever pairs come with it."""
    estimates = np.empty(len(targets.rows))
    for user in range(len(vectors)):
        ratings = raters.ratings[raters.offsets[user] : raters.offsets[user + 1]]
        mean = ratings.sum() / (len(ratings) + USER_DAMPING)
        for at in range(targets.offsets[user], targets.offsets[user + 1]):
            item, total = targets.rows[at], np.float32(0)
            for k in range(vectors.shape[1]):
                total += outputs[item, k] * vectors[user, k]
            estimates[at] = mean + biases[item] + total
    return estimates


@kernel()
def _encode(
    items: Ints,
    levels: Ints,
    surprises: Floats,
    directions: Floats,
    rating_inputs: Floats,
    item_gates: Floats,
    weights: Floats,
    linear: Floats,
) -> Floats:
    """Run torch's LSTM: i, f, g, o = W [x ‖ h] + b; c ← σ(f) c + σ(i) tanh(g); h ← σ(o) tanh(c).

    x is the item's direction times the rating's surprise, then the rating's triple. The attribute triples
    depend on the item alone, so `item_gates` holds their share of the sum, with b.
    """
    size = linear.shape[1]
    width = size + rating_inputs.shape[2]
    half = np.float32(0.5)
    inputs = np.zeros(width + size, np.float32)  # [x ‖ h]
    pooled = np.zeros(2 * size + 1, np.float32)  # [last h ‖ mean h ‖ 1]
    cell, gates = np.zeros(size, np.float32), np.empty(4 * size, np.float32)
    state, mean = inputs[width:], pooled[size : 2 * size]
    into, forget, new, out = gates[:size], gates[size:], gates[2 * size :], gates[3 * size :]
    for step, item in enumerate(items):
        for k in range(size):
            inputs[k] = surprises[step] * directions[item, k]
        for k in range(width - size):
            inputs[size + k] = rating_inputs[item, levels[step], k]
        for gate in range(4 * size):
            total = item_gates[item, gate]
            for k in range(width + size):
                total += weights[gate, k] * inputs[k]
            gates[gate] = total
        for k in range(size):  # σ(x) = ½ + ½ tanh(x / 2)
            kept = (half + half * _tanh(half * forget[k])) * cell[k]
            cell[k] = kept + (half + half * _tanh(half * into[k])) * _tanh(new[k])
        for k in range(size):
            state[k] = (half + half * _tanh(half * out[k])) * _tanh(cell[k])
        for k in range(size):
            mean[k] += state[k] / np.float32(len(items))
    for k in range(size):
        pooled[k] = state[k]
    pooled[-1] = 1
    vector = np.zeros(size, np.float32)
    for row in range(len(pooled)):
        for k in range(size):
            vector[k] += pooled[row] * linear[row, k]
    return vector


@kernel()
def _tanh(x: np.float32) -> np.float32:
    """Use Lambert's continued fraction, which is within 1e-4.

    It vectorises, which the C library's tanh does not.
    """
    x = min(max(x, np.float32(-4.97)), np.float32(4.97))
    square = x * x
    above = np.float32(135135) + square * (np.float32(17325) + square * (np.float32(378) + square))
    below = np.float32(62370) + square * (np.float32(3150) + square * np.float32(28))
    return x * above / (np.float32(135135) + square * below)
