"""The arithmetic of ML-KDGATMoco's user encoder, forwards and backwards.

It reads one history under several weightings at once, which share the attention scores and the weights.
"""

from typing import NamedTuple

import numpy as np

from kgrec.kernels.arrays import Floats, Ints
from kgrec.kernels.compiling import kernel
from kgrec.kernels.intrinsics import prefetch_row
from kgrec.kernels.matmul import columns_of, dot, normalise, times, times_rows

ATTENTION_SLOPE = np.float32(0.2)


class Network(NamedTuple):
    starts: Floats
    start_parts: Floats
    tail_parts: Floats
    a: Floats
    values: Floats  # [L, items and attribute values, d]
    w1: Floats  # [L, d, d]
    w2: Floats
    w3: Floats
    b3: Floats
    w4: Floats
    b4: Floats
    slope: float
    is_cosine: bool


class Transposes(NamedTuple):
    w1: Floats
    w2: Floats
    w3: Floats
    w4: Floats


class UserNode(NamedTuple):
    """A user's node in the graph, without its edges to items."""

    start: int  # the row that they start from; −1 for the shared one
    facts: Ints  # their attribute values, as rows after the items


class Encoded(NamedTuple):
    """Each has a row for each weighting."""

    vectors: Floats
    shares: Floats  # π of each item, then of each fact
    states: Floats  # [L + 1, weightings, d] before and after each layer
    neighbourhoods: Floats  # [L, weightings, d] e_N
    joined: Floats  # the layers' outputs side by side, at length one if there is a readout
    units: Floats  # the readout's hidden layer
    lengths: Floats  # [weightings, 2] of its input and its output


@kernel()
def forward(network: Network, node: UserNode, items: Ints, weights: Floats) -> Encoded:
    """For distinct items. One of weight w counts as w parallel edges, and as none unless w > 0."""
    count, (layers, d, _), slope = len(weights), network.w1.shape, np.float32(network.slope)
    tails = np.concatenate((items, node.facts))
    shares = _attention(network, network.start_parts[node.start], tails, weights)

    # e ← LeakyReLU(W₁(e + e_N)) + LeakyReLU(W₂(e ⊙ e_N))
    states, neighbourhoods = (
        np.empty((layers + 1, count, d), np.float32),
        np.empty((layers, count, d), np.float32),
    )
    joined = np.empty((count, layers * d), np.float32)
    for r in range(count):
        for j in range(d):
            states[0, r, j] = network.starts[node.start, j]
    for layer in range(layers):
        e_n = times_rows(shares, network.values[layer], tails)
        added, multiplied = _before_activation(network, layer, states[layer], e_n)
        for r in range(count):
            for j in range(d):
                e = max(added[r, j], slope * added[r, j]) + max(multiplied[r, j], slope * multiplied[r, j])
                neighbourhoods[layer, r, j], states[layer + 1, r, j], joined[r, layer * d + j] = (
                    e_n[r, j],
                    e,
                    e,
                )
    lengths = np.ones((count, 2), np.float32)
    if not network.is_cosine:
        return Encoded(joined, shares, states, neighbourhoods, joined, joined, lengths)

    # u ← u + W₄ ReLU(W₃ u + b₃) + b₄, for u at length one
    for r in range(count):
        lengths[r, 0] = normalise(joined[r])
    units = times(joined, network.w3)
    for r in range(count):
        for j in range(len(network.b3)):
            units[r, j] = max(units[r, j] + network.b3[j], np.float32(0))
    change, vectors = times(units, network.w4), np.ones((count, layers * d + 1), np.float32)
    for r in range(count):
        for j in range(layers * d):
            vectors[r, j] = joined[r, j] + change[r, j] + network.b4[j]
        lengths[r, 1] = normalise(vectors[r, :-1])
    return Encoded(vectors, shares, states, neighbourhoods, joined, units, lengths)


@kernel()
def _attention(network: Network, head_part: Floats, tails: Ints, weights: Floats) -> Floats:
    """π = softmax of a · LeakyReLU(W_h h' + W_t t' + W_r r'). Tails beyond the weights have weight one."""
    a, tail_parts, values = network.a, network.tail_parts, network.values
    for tail in tails:
        prefetch_row(tail_parts, tail)
    scores, highest = np.empty(len(tails)), -np.inf
    for edge, tail in enumerate(tails):
        prefetch_row(values, tail)
        score = np.float32(0)
        for k in range(len(a)):
            z = head_part[k] + tail_parts[tail, k]
            score += a[k] * max(z, ATTENTION_SLOPE * z)
        scores[edge], highest = score, max(highest, float(score))
    for edge in range(len(scores)):
        scores[edge] = np.exp(scores[edge] - highest)
    shares, amounts = np.empty((len(weights), len(tails)), np.float32), np.empty(len(tails))
    for r in range(len(weights)):
        total = 1e-300
        for edge in range(len(scores)):
            amounts[edge] = scores[edge] * (max(weights[r, edge], 0) if edge < weights.shape[1] else 1)
            total += amounts[edge]
        for edge, amount in enumerate(amounts):
            shares[r, edge] = amount / total
    return shares


@kernel()
def _before_activation(network: Network, layer: int, e: Floats, e_n: Floats) -> tuple[Floats, Floats]:
    return times(e + e_n, network.w1[layer]), times(e * e_n, network.w2[layer])


@kernel()
def backward(network: Network, back: Transposes, encoded: Encoded, items: Ints, targets: Floats) -> Floats:
    """How much of each target's score would go with each item, to first order: [targets, items].

    The score sums over the weightings, each with its own targets: [weightings, targets, d].
    Without item j, e_N moves by −π_j / (1 − π_j) · (v_j − e_N).
    """
    (count, listed, _), (layers, d, _) = targets.shape, network.w1.shape
    slope, shares = np.float32(network.slope), encoded.shares
    amounts = np.zeros((listed, len(items)), np.float32)
    pulls = [_on_layers(network, back, encoded, r, targets[r]) for r in range(count)]
    for layer in range(layers):
        their_values = columns_of(network.values[layer], items)
        e, e_n = encoded.states[layer], encoded.neighbourhoods[layer]
        added, multiplied = _before_activation(network, layer, e, e_n)
        for r in range(count):
            on_neighbourhood = times(_gated(pulls[r], layer * d, added[r], slope), back.w1[layer])
            on_product = times(_gated(pulls[r], layer * d, multiplied[r], slope), back.w2[layer])
            for t in range(listed):
                for j in range(d):
                    on_neighbourhood[t, j] += on_product[t, j] * e[r, j]
            on_items = times(on_neighbourhood, their_values)
            for t in range(listed):
                usual = dot(on_neighbourhood[t], e_n[r])
                for at in range(len(items)):
                    odds = shares[r, at] / max(np.float32(1) - shares[r, at], np.float32(0.05))
                    if shares[r, at] < 1:  # a lone edge's v_j − e_N is only rounding
                        amounts[t, at] += odds * (on_items[t, at] - usual)
    return amounts


@kernel()
def _on_layers(network: Network, back: Transposes, encoded: Encoded, r: int, targets: Floats) -> Floats:
    """∂score/∂joined: back through the two scalings to length one, and the readout between them."""
    pulls = targets[:, : encoded.joined.shape[1]].copy()
    if network.is_cosine:
        _across(pulls, encoded.vectors[r], encoded.lengths[r, 1])
        on_units, active = times(pulls, back.w4), np.flatnonzero(encoded.units[r]).astype(np.int32)
        on_active = np.empty((len(pulls), len(active)), np.float32)
        for t in range(len(pulls)):
            for at, unit in enumerate(active):
                on_active[t, at] = on_units[t, unit]
        change = times_rows(on_active, back.w3, active)
        for t in range(len(pulls)):
            for j in range(pulls.shape[1]):
                pulls[t, j] += change[t, j]
        _across(pulls, encoded.joined[r], encoded.lengths[r, 0])
    return pulls


@kernel()
def _across(pulls: Floats, unit: Floats, length: np.float32) -> None:
    """Keeps the part of each that is at right angles to the unit vector, over the length."""
    for t in range(len(pulls)):
        along = dot(unit, pulls[t])
        for j in range(pulls.shape[1]):
            pulls[t, j] = (pulls[t, j] - along * unit[j]) / length


@kernel()
def _gated(pulls: Floats, first: int, inputs: Floats, slope: np.float32) -> Floats:
    """Back through a LeakyReLU of these inputs, for the columns from `first` on."""
    gated = np.empty((len(pulls), len(inputs)), np.float32)
    for t in range(len(pulls)):
        for j in range(len(inputs)):
            gated[t, j] = pulls[t, np.uint64(first + j)] * (np.float32(1) if inputs[j] > 0 else slope)
    return gated
