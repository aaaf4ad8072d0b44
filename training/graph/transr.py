"""TransR (Lin et al., 2015), which both models use."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn.kge import KGEModel


class TransR(KGEModel):  # type: ignore[misc]
    """g(h, r, t) = ‖W_r e_h + e_r − W_r e_t‖²."""

    def __init__(
        self, num_nodes: int, num_relations: int, hidden_channels: int, relation_channels: int | None = None
    ) -> None:
        super().__init__(num_nodes, num_relations, hidden_channels)
        relation_channels = relation_channels or hidden_channels
        self.rel_emb = nn.Embedding(num_relations, relation_channels)
        self.projections = nn.Parameter(torch.empty(num_relations, hidden_channels, relation_channels))
        for weight in (self.node_emb.weight, self.rel_emb.weight):
            nn.init.xavier_normal_(weight)
        nn.init.normal_(self.projections, std=hidden_channels**-0.5)

    def distance(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        """Return g for triples grouped by relation, with one W_r each: [G, M], [G], [G, M] -> [G, M]."""
        ends = self.node_emb(torch.stack([heads, tails]))  # one look-up, so one gradient to fill
        projected = torch.bmm(ends[0] - ends[1], self.projections.index_select(0, relations))
        return (projected + self.rel_emb(relations)[:, None]).square().sum(dim=-1)

    def forward(self, head_index: Tensor, rel_type: Tensor, tail_index: Tensor) -> Tensor:
        """Return PyG's score, −g, for ungrouped triples."""
        return -self.distance(head_index[:, None], rel_type, tail_index[:, None])[:, 0]

    def ranking_loss(self, heads: Tensor, relations: Tensor, tails: Tensor, corrupted: Tensor) -> Tensor:
        """L_KG = −mean ln σ(g(h, r, t') − g(h, r, t)), for grouped triples."""
        both = self.distance(heads.repeat(1, 2), relations, torch.cat([tails, corrupted], dim=1))
        true, false = both.chunk(2, dim=1)
        return -F.logsigmoid(false - true).mean()
