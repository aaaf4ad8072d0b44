"""The trained LSTM, without torch: a user's ratings in time order -> their vector."""

from collections.abc import Mapping

import numpy as np

from ..arrays import Array, Floats, Ints, kernel

USER_DAMPING = 5.0  # a user's bias is shrunk as if by this many ordinary ratings


def nearest_levels(levels: Floats, ratings: Floats) -> Ints:
    """Which of the sorted rating values, each a relation of the graph, is closest to each rating."""
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, ratings)


class Lstm:
    def __init__(self, arrays: Mapping[str, Array], window: int) -> None:
        self._arrays, self._window = arrays, window

    def vector(self, items: Ints, ratings: Floats) -> Floats:
        """Linear([last state ‖ mean state]) over the latest ratings, of which there must be at least one."""
        arrays, items, ratings = self._arrays, items[-self._window :], ratings[-self._window :]
        unbiased = ratings - arrays["item_biases"][items]
        return _encode(
            items,
            nearest_levels(arrays["levels"], ratings),
            unbiased - unbiased.sum() / np.float32(len(items) + USER_DAMPING),
            arrays["item_directions"],
            arrays["rating_inputs"],
            arrays["item_gates"],
            arrays["lstm_weights"],
            arrays["linear_weights"],
        )

    def predict(self, ratings: Floats, vector: Floats, targets: Ints) -> Floats:
        """The LSTM's own estimate: mean_u + b_i + x_u · o_i."""
        biases = self._arrays["item_biases"]
        user_mean = float(ratings.sum()) / (len(ratings) + USER_DAMPING)
        estimates: Floats = _row_dots(self._arrays["item_outputs"], targets, vector) + biases[targets]
        return estimates + user_mean


@kernel()
def _row_dots(matrix: Floats, rows: Ints, vector: Floats) -> Floats:
    """matrix[rows] @ vector. Unlike BLAS, it gives a row the same bits whichever rows come with it."""
    dots = np.empty(len(rows))
    for at, row in enumerate(rows):
        total = np.float32(0)
        for k in range(len(vector)):
            total += matrix[row, k] * vector[k]
        dots[at] = total
    return dots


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
    """torch's LSTM: i, f, g, o = W [x ‖ h] + b; c ← σ(f) c + σ(i) tanh(g); h ← σ(o) tanh(c).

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
    """Lambert's continued fraction, within 1e-4. It vectorises, which the C library's tanh does not."""
    x = min(max(x, np.float32(-4.97)), np.float32(4.97))
    square = x * x
    above = np.float32(135135) + square * (np.float32(17325) + square * (np.float32(378) + square))
    below = np.float32(62370) + square * (np.float32(3150) + square * np.float32(28))
    return x * above / (np.float32(135135) + square * below)
