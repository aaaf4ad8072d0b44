"""Attention on a CPU, fused so that no edges × d array exists.

    z = head_part[h] + tail_part[t] + relation_part[r]
    π = softmax over h's edges of a · LeakyReLU(z), an edge of weight w counting w times
    out[h] = Σ π values[t]

Work is cut into a fixed number of pieces with equal numbers of edges, and every sum has one owner,
so the result does not depend on how threads are scheduled.
"""

import numpy as np
from numba import prange

from kgrec.arrays import Floats, Ints, kernel

SLOPE = np.float32(0.2)
ONE = np.float32(1)
PIECES = 64


@kernel()
def _cuts(offsets: Ints) -> Ints:
    cuts = np.searchsorted(offsets, np.arange(PIECES + 1) * offsets[-1] // PIECES)
    cuts[-1] = len(offsets) - 1
    return cuts


@kernel(parallel=True)
def forward(
    offsets: Ints,
    tails: Ints,
    relations: Ints,
    weights: Floats,
    head_part: Floats,
    tail_part: Floats,
    relation_part: Floats,
    a: Floats,
    values: Floats,
) -> tuple[Floats, Floats]:
    """out [heads, d] and π [E]."""
    out = np.empty((len(offsets) - 1, values.shape[1]), values.dtype)
    shares = np.empty(len(tails), values.dtype)
    cuts = _cuts(offsets)
    for piece in prange(PIECES):
        for h in range(cuts[piece], cuts[piece + 1]):
            mine, total = head_part[h], out[h]
            top = np.float32(-np.inf)
            for e in range(offsets[h], offsets[h + 1]):
                if weights[e] > 0:
                    theirs, between = tail_part[tails[e]], relation_part[relations[e]]
                    score = np.float32(0)
                    for k in range(len(a)):
                        z = mine[k] + theirs[k] + between[k]
                        score += a[k] * (z if z > 0 else SLOPE * z)
                    shares[e] = score
                    top = max(top, score)
            partition = np.float32(0)
            for e in range(offsets[h], offsets[h + 1]):
                shares[e] = weights[e] * np.exp(shares[e] - top) if weights[e] > 0 else 0
                partition += shares[e]
            total[:] = 0
            for e in range(offsets[h], offsets[h + 1]):
                if shares[e] > 0:
                    shares[e] /= partition
                    share, value = shares[e], values[tails[e]]
                    for j in range(len(total)):
                        total[j] += share * value[j]
    return out, shares


@kernel(parallel=True)
def backward(
    offsets: Ints,
    heads: Ints,
    tails: Ints,
    relations: Ints,
    by_tail: Ints,
    tail_offsets: Ints,
    head_part: Floats,
    tail_part: Floats,
    relation_part: Floats,
    a: Floats,
    values: Floats,
    shares: Floats,
    upstream: Floats,
    baseline: Floats,
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Gradients of the three parts, `a` and `values`, given G = ∂L/∂out and baseline[h] = G[h] · out[h].

    ∂L/∂values[t] = Σ π G[h], and ∂L/∂score = π (G[h] · values[t] − baseline[h]).
    """
    d_values, d_tail = np.zeros(values.shape, values.dtype), np.zeros(tail_part.shape, values.dtype)
    d_scores = np.zeros(len(tails), values.dtype)
    cuts = _cuts(tail_offsets)
    for piece in prange(PIECES):
        for group in range(cuts[piece], cuts[piece + 1]):
            t = tails[by_tail[tail_offsets[group]]]
            value, d_value, theirs, d_theirs = values[t], d_values[t], tail_part[t], d_tail[t]
            for position in range(tail_offsets[group], tail_offsets[group + 1]):
                e = by_tail[position]
                share = shares[e]
                if share > 0:
                    h = heads[e]
                    above, along = upstream[h], np.float32(0)
                    for j in range(len(value)):
                        along += above[j] * value[j]
                        d_value[j] += share * above[j]
                    d_scores[e] = d_score = share * (along - baseline[h])
                    mine, between = head_part[h], relation_part[relations[e]]
                    for k in range(len(a)):
                        z = mine[k] + theirs[k] + between[k]
                        d_theirs[k] += d_score * a[k] * (ONE if z > 0 else SLOPE)

    d_head = np.zeros(head_part.shape, values.dtype)
    d_relation = np.zeros((PIECES, relation_part.shape[0], len(a)), values.dtype)
    d_a = np.zeros((PIECES, len(a)), values.dtype)
    head_cuts = _cuts(offsets)
    for piece in prange(PIECES):
        d_a_here = d_a[piece]
        for h in range(head_cuts[piece], head_cuts[piece + 1]):
            mine, d_mine = head_part[h], d_head[h]
            for e in range(offsets[h], offsets[h + 1]):
                d_score = d_scores[e]
                if d_score != 0:
                    theirs, between = tail_part[tails[e]], relation_part[relations[e]]
                    d_between = d_relation[piece, relations[e]]
                    for k in range(len(a)):
                        z = mine[k] + theirs[k] + between[k]
                        d_z = d_score * (ONE if z > 0 else SLOPE)
                        d_a_here[k] += d_z * z
                        d_mine[k] += d_z * a[k]
                        d_between[k] += d_z * a[k]
    return d_head, d_tail, d_relation, d_a, d_values
