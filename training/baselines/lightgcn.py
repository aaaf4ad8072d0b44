"""LightGCN (He et al., 2020): E⁽ˡ⁺¹⁾ = D^(−½) A D^(−½) E⁽ˡ⁾ over interactions, and the mean of the layers."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.index import index2ptr
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_undirected

from kgrec.training.engine.plan import Plan
from kgrec.training.engine.validation import Scorer
from kgrec.training.graph.collaborative import CollaborativeGraph
from kgrec.training.kdgat.losses import bpr_loss

from .baseline import Baseline, inner_products, table


class LightGCN(Baseline):
    """Nodes are users, then items."""

    layers = 2

    def __init__(self, graph: CollaborativeGraph, plan: Plan) -> None:
        super().__init__(graph, plan)
        self.sizes = [graph.user_count, graph.item_count]
        self.users, self.items = (table(size, plan.dimensions) for size in self.sizes)
        ends = torch.as_tensor(graph.interactions[:, ::2] + [0, graph.user_count], device=graph.device).T
        self.edges, self.interaction_of = to_undirected(ends, torch.arange(ends.shape[1], device=ends.device))
        self.offsets = index2ptr(self.edges[0], sum(self.sizes))
        self.edge_weights = self.normalised(torch.ones(ends.shape[1], device=ends.device))

    def normalised(self, present: Tensor) -> Tensor:
        """Return the values of D^(−½) A D^(−½), given a 0 or a 1 for each interaction."""
        weights = present.index_select(0, self.interaction_of)
        return gcn_norm(self.edges, weights, sum(self.sizes), add_self_loops=False)[1]

    def propagate(self, e: Tensor, weights: Tensor) -> Tensor:
        return SymmetricProduct.apply(self.offsets, self.edges[1], weights, e)

    def encode(self, weights: Tensor) -> Tensor:
        e = total = torch.cat([self.users, self.items])
        for _ in range(self.layers):
            total = total + (e := self.propagate(e, weights))
        return total / (self.layers + 1)

    def forward(self, turn: int, noise: torch.Generator) -> Tensor:
        users, items = self.encode(self.edge_weights).split(self.sizes)
        return bpr_loss(users, items, self.pairs.draw(noise))

    @torch.no_grad()
    def scorer(self) -> Scorer:
        return inner_products(*self.encode(self.edge_weights).split(self.sizes))


class SymmetricProduct(torch.autograd.Function):
    """A @ E for a symmetric CSR matrix. The gradient is the same product, so nothing is transposed."""

    @staticmethod
    def forward(ctx: Any, offsets: Tensor, columns: Tensor, weights: Tensor, e: Tensor) -> Tensor:
        ctx.matrix = offsets, columns, weights
        return F.embedding_bag(columns, e.detach(), offsets[:-1], mode="sum", per_sample_weights=weights)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        offsets, columns, weights = ctx.matrix
        return (
            None,
            None,
            None,
            SymmetricProduct.forward(ctx, offsets, columns, weights, upstream.contiguous()),
        )
