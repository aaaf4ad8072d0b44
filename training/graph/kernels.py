"""Attention on a CPU, fused so that no edges × d array exists.

    z = head_part[h] + tail_part[t] + relation_part[r]
    π = softmax over h's edges of a · LeakyReLU(z), an edge of weight w counting w times
    out[h] = Σ π values[t]

Work is cut into a fixed number of pieces with equal numbers of edges, and every sum has one owner,
so the result does not depend on how threads are scheduled.
"""

import numpy as np
from numba import prange

from kgrec.kernels.arrays import Floats, Ints
from kgrec.kernels.compiling import kernel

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
    """Return out [heads, d] and π [E]."""
    d = values.shape[1]
    out, shares = np.zeros((len(offsets) - 1, d), values.dtype), np.zeros(len(tails), values.dtype)
    cuts = _cuts(offsets)
    for piece in prange(PIECES):
        for h in range(cuts[piece], cuts[piece + 1]):
            top, partition = np.float32(-np.inf), np.float32(0)
            for e in range(offsets[h], offsets[h + 1]):
                if weights[e] > 0:
                    t, r, score = np.uint64(tails[e]), np.uint64(relations[e]), np.float32(0)
                    for k in range(len(a)):
                        z = head_part[h, k] + tail_part[t, k] + relation_part[r, k]
                        score += a[k] * max(z, SLOPE * z)
                    shares[e], top = score, max(top, score)
            for e in range(offsets[h], offsets[h + 1]):
                if weights[e] > 0:
                    shares[e] = weights[e] * np.exp(shares[e] - top)
                    partition += shares[e]
            for e in range(offsets[h], offsets[h + 1]):
                if shares[e] > 0:
                    t, share = np.uint64(tails[e]), shares[e] / partition
                    shares[e] = share
                    for j in range(d):
                        out[h, j] += share * values[t, j]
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
    """Return the gradients of the three parts, of `a` and of `values`.

    G = ∂L/∂out is `upstream`, and baseline[h] = G[h] · out[h].
    ∂L/∂values[t] = Σ π G[h], and ∂L/∂score = π (G[h] · values[t] − baseline[h]).
    """
    d_values, d_tail = np.zeros(values.shape, values.dtype), np.zeros(tail_part.shape, values.dtype)
    d_scores, d = np.zeros(len(tails), values.dtype), values.shape[1]
    cuts = _cuts(tail_offsets)
    for piece in prange(PIECES):
        for position in range(tail_offsets[cuts[piece]], tail_offsets[cuts[piece + 1]]):
            e = np.uint64(by_tail[position])
            share = shares[e]
            if share > 0:
                h, t, r, along = (
                    np.uint64(heads[e]),
                    np.uint64(tails[e]),
                    np.uint64(relations[e]),
                    np.float32(0),
                )
                for j in range(d):
                    along += upstream[h, j] * values[t, j]
                for j in range(d):
                    d_values[t, j] += share * upstream[h, j]
                d_scores[e] = d_score = share * (along - baseline[h])
                for k in range(len(a)):
                    z = head_part[h, k] + tail_part[t, k] + relation_part[r, k]
                    d_tail[t, k] += d_score * a[k] * (ONE if z > 0 else SLOPE)

    d_head = np.zeros(head_part.shape, values.dtype)
    d_relation = np.zeros((PIECES, relation_part.shape[0], len(a)), values.dtype)
    d_a = np.zeros((PIECES, len(a)), values.dtype)
    head_cuts = _cuts(offsets)
    for piece in prange(PIECES):
        for edge in range(offsets[head_cuts[piece]], offsets[head_cuts[piece + 1]]):
            d_score = d_scores[edge]
            if d_score != 0:
                h, t, r = np.uint64(heads[edge]), np.uint64(tails[edge]), np.uint64(relations[edge])
                for k in range(len(a)):
                    z = head_part[h, k] + tail_part[t, k] + relation_part[r, k]
                    d_z = d_score * (ONE if z > 0 else SLOPE)
                    d_a[piece, k] += d_z * z
                    d_head[h, k] += d_z * a[k]
                    d_relation[piece, r, k] += d_z * a[k]
    return d_head, d_tail, d_relation, d_a, d_values
