"""Dynamic attention over a graph's edges (equations 5 to 8), on any device.

π(h, r, t) = aᵀ LeakyReLU(W [e'_h ‖ e'_t ‖ e'_r]), and W [h ‖ t ‖ r] = W_h h + W_t t + W_r r. So each
node and relation is projected once, and an edge only adds three short vectors.
"""

import sysconfig
from importlib.util import find_spec
from pathlib import Path
from shutil import which
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch_geometric.utils import scatter, softmax

from . import kernels
from .adjacency import Adjacency

# Triton compiles a small Python extension on first use.
HAS_TRITON = bool(
    find_spec("triton")
    and which("gcc")
    and Path(sysconfig.get_config_h_filename()).with_name("Python.h").exists()
)


class Scoring(NamedTuple):
    head_part: Tensor  # [heads, K]
    tail_part: Tensor  # [nodes, K]
    relation_part: Tensor  # [relations, K]
    a: Tensor  # [K]


def attend(edges: Adjacency, weights: Tensor, scoring: Scoring, values: Tensor) -> Tensor:
    """Return e_N(h) = Σ π values[t], as [heads, d]. An edge of weight zero is absent."""
    if values.device.type == "cpu":
        return FusedAttention.apply(edges, weights, *scoring, values)
    if values.is_cuda and HAS_TRITON:
        from .triton_kernels import TritonAttention

        return TritonAttention.apply(edges, weights, *scoring, values)
    return attend_anywhere(edges, weights, scoring, values)


def attend_anywhere(edges: Adjacency, weights: Tensor, scoring: Scoring, values: Tensor) -> Tensor:
    z = (
        scoring.head_part.index_select(0, edges.heads)
        + scoring.tail_part.index_select(0, edges.tails)
        + scoring.relation_part.index_select(0, edges.relations)
    )
    present = weights > 0
    scores = F.leaky_relu(z, float(kernels.SLOPE)) @ scoring.a + torch.where(present, weights.log(), -1e30)
    shares = softmax(scores, edges.heads, num_nodes=edges.head_count) * present
    messages = shares[:, None] * values.index_select(0, edges.tails)
    return scatter(messages, edges.heads, dim_size=edges.head_count)


class FusedAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, edges: Adjacency, weights: Tensor, *inputs: Tensor) -> Tensor:
        inputs = tuple(tensor.contiguous() for tensor in inputs)
        arrays = _arrays(edges.offsets, edges.tails, edges.relations, weights, *inputs)
        out, shares = map(torch.from_numpy, kernels.forward(*arrays))
        ctx.edges = edges
        ctx.save_for_backward(out, *inputs, shares)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        e, (out, *saved) = ctx.edges, ctx.saved_tensors
        layout = (e.offsets, e.heads, e.tails, e.relations, e.by_tail, e.tail_offsets)
        arrays = _arrays(*layout, *saved, upstream, torch.linalg.vecdot(upstream, out))
        d_head, d_tail, d_relation, d_a, d_values = map(torch.from_numpy, kernels.backward(*arrays))
        return None, None, d_head, d_tail, d_relation.sum(dim=0), d_a.sum(dim=0), d_values


def _arrays(*tensors: Tensor) -> list[Any]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]
