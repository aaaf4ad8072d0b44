"""The three translation models, on PyG's `KGEModel`. Each scores a triple by −distance."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import kge

from kgrec.training.graph import transr


class TransH(kge.KGEModel):  # type: ignore[misc]
    """Wang et al., 2014: x⊥ = x − (w_rᵀx) w_r with ‖w_r‖ = 1, and the distance is ‖h⊥ + d_r − t⊥‖²."""

    def __init__(self, num_nodes: int, num_relations: int, hidden_channels: int) -> None:
        super().__init__(num_nodes, num_relations, hidden_channels)
        self.normals = nn.Embedding(num_relations, hidden_channels)
        for weight in (self.node_emb.weight, self.rel_emb.weight):
            nn.init.normal_(weight, std=0.1)

    def on_hyperplane(self, vectors: Tensor, relations: Tensor) -> Tensor:
        normal = F.normalize(self.normals(relations), dim=-1)
        return vectors - (normal * vectors).sum(dim=-1, keepdim=True) * normal

    def forward(self, head_index: Tensor, rel_type: Tensor, tail_index: Tensor) -> Tensor:
        apart = self.on_hyperplane(self.node_emb(head_index) - self.node_emb(tail_index), rel_type)
        distance: Tensor = (apart + self.rel_emb(rel_type)).square().sum(dim=-1)
        return -distance

    def implied_head(self, relations: Tensor, tails: Tensor) -> Tensor:
        """t⊥ − d_r: where a triple places its head. It encodes the triple without knowing the user."""
        head: Tensor = self.on_hyperplane(self.node_emb(tails), relations) - self.rel_emb(relations)
        return head


class TransE(kge.TransE):  # type: ignore[misc]
    """Bordes et al., 2013: ‖h + d_r − t‖ for unit h and t."""

    def __init__(self, num_nodes: int, num_relations: int, hidden_channels: int) -> None:
        super().__init__(num_nodes, num_relations, hidden_channels, p_norm=2.0)

    def implied_head(self, relations: Tensor, tails: Tensor) -> Tensor:
        head: Tensor = F.normalize(self.node_emb(tails), dim=-1) - self.rel_emb(relations)
        return head


class TransR(transr.TransR):
    def implied_head(self, relations: Tensor, tails: Tensor) -> Tensor:
        projected = torch.bmm(self.node_emb(tails)[:, None], self.projections[relations])[:, 0]
        head: Tensor = projected - self.rel_emb(relations)
        return head


Translation = TransH | TransE | TransR
TRANSLATIONS: dict[str, type[Translation]] = {"transh": TransH, "transe": TransE, "transr": TransR}
