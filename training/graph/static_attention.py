"""KGAT's attention (Wang et al., 2019): π(h, r, t) = (W_r e_t)ᵀ tanh(W_r e_h + e_r), softmax over h's edges.

It is read off TransR's weights once an epoch, and no gradient passes through it.
"""

import torch
from torch import Tensor, nn
from torch_geometric.utils import softmax

from .adjacency import Adjacency
from .attention import Scoring
from .transr import TransR


class StaticAttention(nn.Module):
    """Gives π as edge weights, which `attend` takes as they are under the `flat` scoring."""

    nodes: Tensor
    relations: Tensor
    projections: Tensor

    def __init__(self, kg: TransR) -> None:
        super().__init__()
        # Buffers, so that a run that resumes within an epoch goes on with the same π.
        for name in ("nodes", "relations", "projections"):
            self.register_buffer(name, None)
        self._shares: dict[Adjacency, Tensor] = {}
        self.register_load_state_dict_post_hook(lambda module, _: module._shares.clear())  # type: ignore[no-untyped-call]
        self.refresh(kg)

    def refresh(self, kg: TransR) -> None:
        weights = kg.node_emb.weight, kg.rel_emb.weight, kg.projections
        self.nodes, self.relations, self.projections = (weight.detach().clone() for weight in weights)
        self._shares.clear()

    def flat(self) -> Scoring:
        zeros = self.nodes.new_zeros(len(self.nodes), 1)
        return Scoring(zeros, zeros, self.nodes.new_zeros(len(self.relations), 1), self.nodes.new_zeros(1))

    def forward(self, edges: Adjacency, head_nodes: Tensor | None = None) -> Tensor:
        """Return π of each edge.

        `head_nodes` gives each head's node, where the two are numbered differently.
        """
        if edges not in self._shares:
            heads = edges.heads if head_nodes is None else head_nodes[edges.heads]
            scores, stated = torch.empty_like(edges.weights), len(self.relations) // 2
            for relation in edges.relations.unique().tolist():
                # TransR only learns the stated relations. An inverse is the same space, crossed backwards.
                w, shift = self.projections[relation % stated], self.relations[relation % stated]
                at = (edges.relations == relation).nonzero()[:, 0]
                (h, h_of), (t, t_of) = (end[at].unique(return_inverse=True) for end in (heads, edges.tails))
                moved = torch.tanh(self.nodes[h] @ w + (shift if relation < stated else -shift))
                scores[at] = torch.linalg.vecdot(
                    (self.nodes[t] @ w).index_select(0, t_of), moved.index_select(0, h_of)
                )
            self._shares[edges] = softmax(scores, edges.heads, num_nodes=edges.head_count)
        return self._shares[edges]
