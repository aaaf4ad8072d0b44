"""Attention on a GPU, fused as `kernels.py` is on a CPU. One program handles one head."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd.function import once_differentiable

from . import kernels
from .adjacency import Adjacency

SLOPE = tl.constexpr(float(kernels.SLOPE))
EDGES = tl.constexpr(32)  # at a time


@triton.jit
def _rows(table, rows, present, width: tl.constexpr, padded: tl.constexpr):
    columns = tl.arange(0, padded)[None, :]
    return tl.load(table + rows[:, None] * width + columns, present[:, None] & (columns < width), other=0.0)


@triton.jit
def _row(table, row, width: tl.constexpr, padded: tl.constexpr):
    columns = tl.arange(0, padded)
    return tl.load(table + row * width + columns, columns < width, other=0.0)


@triton.jit
def _edges(
    e, end, tails, relations, weights, mine, tail_part, relation_part, a, K: tl.constexpr, PK: tl.constexpr
):
    """Return which of some edges are present, their tails, z, and their scores plus log weights."""
    weight = tl.load(weights + e, e < end, other=0.0)
    present = weight > 0
    t, r = tl.load(tails + e, present, other=0), tl.load(relations + e, present, other=0)
    z = mine[None, :] + _rows(tail_part, t, present, K, PK) + _rows(relation_part, r, present, K, PK)
    scores = tl.sum(a[None, :] * tl.where(z > 0, z, SLOPE * z), axis=1) + tl.log(weight)
    return present, t, z, scores


@triton.jit
def _forward(
    offsets, tails, relations, weights, head_part, tail_part, relation_part, a, values, out, log_partitions,
    K: tl.constexpr, PK: tl.constexpr, D: tl.constexpr, PD: tl.constexpr,
):  # fmt: skip
    h = tl.program_id(0).to(tl.int64)
    end, mine, a_row = tl.load(offsets + h + 1), _row(head_part, h, K, PK), _row(a, 0, K, PK)
    top, partition, total = -1e30, 0.0, tl.zeros([PD], tl.float32)
    for first in range(tl.load(offsets + h), end, EDGES):
        e = first + tl.arange(0, EDGES)
        present, t, _z, scores = _edges(
            e, end, tails, relations, weights, mine, tail_part, relation_part, a_row, K, PK
        )
        # An online softmax: what has been summed is rescaled whenever a higher score turns up.
        new_top = tl.maximum(top, tl.max(scores))
        terms, rescale = tl.exp(scores - new_top), tl.exp(top - new_top)
        total = total * rescale + tl.sum(terms[:, None] * _rows(values, t, present, D, PD), axis=0)
        top, partition = new_top, partition * rescale + tl.sum(terms)
    partition = tl.maximum(partition, 1e-30)
    tl.store(out + h * D + tl.arange(0, PD), total / partition, tl.arange(0, PD) < D)
    tl.store(log_partitions + h, top + tl.log(partition))


@triton.jit
def _backward(
    offsets, tails, relations, weights, head_part, tail_part, relation_part, a, values, out, log_partitions,
    upstream, d_z, d_a, d_values,
    K: tl.constexpr, PK: tl.constexpr, D: tl.constexpr, PD: tl.constexpr,
):  # fmt: skip
    h, ks, ds = tl.program_id(0).to(tl.int64), tl.arange(0, PK), tl.arange(0, PD)
    end, mine, a_row = tl.load(offsets + h + 1), _row(head_part, h, K, PK), _row(a, 0, K, PK)
    above, log_partition = _row(upstream, h, D, PD), tl.load(log_partitions + h)
    baseline, d_a_row = tl.sum(above * _row(out, h, D, PD)), tl.zeros([PK], tl.float32)
    for first in range(tl.load(offsets + h), end, EDGES):
        e = first + tl.arange(0, EDGES)
        present, t, z, scores = _edges(
            e, end, tails, relations, weights, mine, tail_part, relation_part, a_row, K, PK
        )
        shares = tl.exp(scores - log_partition)
        d_scores = shares * (tl.sum(above[None, :] * _rows(values, t, present, D, PD), axis=1) - baseline)
        gated = d_scores[:, None] * tl.where(z > 0, 1.0, SLOPE)
        d_a_row += tl.sum(gated * z, axis=0)
        tl.store(
            d_z + e[:, None] * K + ks[None, :], gated * a_row[None, :], (e < end)[:, None] & (ks < K)[None, :]
        )
        cells, wanted = d_values + t[:, None] * D + ds[None, :], present[:, None] & (ds < D)[None, :]
        tl.atomic_add(cells, shares[:, None] * above[None, :], wanted, sem="relaxed")
    tl.store(d_a + h * K + ks, d_a_row, ks < K)


class TritonAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, edges: Adjacency, weights: Tensor, *inputs: Tensor) -> Tensor:
        *_, a, values = inputs = tuple(tensor.contiguous() for tensor in inputs)
        out, log_partitions = (
            values.new_empty(edges.head_count, values.shape[1]),
            values.new_empty(edges.head_count),
        )
        ctx.edges, ctx.sizes = (
            edges,
            [n for size in (len(a), out.shape[1]) for n in (size, triton.next_power_of_2(size))],
        )
        ctx.save_for_backward(*(saved := (weights, *inputs, out, log_partitions)))
        _forward[(edges.head_count,)](edges.offsets, edges.tails, edges.relations, *saved, *ctx.sizes)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        edges, saved = ctx.edges, ctx.saved_tensors
        _, *parts, a, values = saved[:-2]
        d_z, d_a, d_values = (
            a.new_empty(len(edges), len(a)),
            a.new_empty(edges.head_count, len(a)),
            torch.zeros_like(values),
        )
        layout = edges.offsets, edges.tails, edges.relations
        _backward[(edges.head_count,)](*layout, *saved, upstream.contiguous(), d_z, d_a, d_values, *ctx.sizes)
        owners = edges.heads, edges.tails, edges.relations
        d_parts = (
            torch.zeros_like(part).index_add_(0, rows, d_z) for part, rows in zip(parts, owners, strict=True)
        )
        return None, None, *d_parts, d_a.sum(dim=0), d_values
