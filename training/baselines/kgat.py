"""KGAT (Wang et al., 2019) with one layer: e* = e ‖ unit(BiInteraction(e, Σ π e_t)), and L = L_BPR + L_KG.

The paper gives the two losses alternate passes. Here each step sums them.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kgrec.training.engine.plan import Plan
from kgrec.training.engine.validation import Scorer
from kgrec.training.graph.adjacency import Adjacency
from kgrec.training.graph.attention import attend
from kgrec.training.graph.collaborative import CollaborativeGraph
from kgrec.training.graph.static_attention import StaticAttention
from kgrec.training.graph.transr import TransR
from kgrec.training.kdgat.layers import dropped
from kgrec.training.kdgat.losses import bpr_loss
from kgrec.training.kdgat.objective import KG_BATCH
from kgrec.training.kdgat.sampling import TripleSampler

from .baseline import Baseline, inner_products


class KGAT(Baseline):
    def __init__(self, graph: CollaborativeGraph, plan: Plan) -> None:
        super().__init__(graph, plan)
        d, triples = plan.dimensions, graph.knowledge.triples
        self.dropout, self.epoch = plan.message_dropout, math.ceil(len(graph.interactions) / plan.batch_size)
        self.kg = TransR(graph.node_count, graph.relation_count, d)
        self.kg.node_emb.weight.data[graph.first_user :] = nn.init.xavier_normal_(
            torch.empty(graph.user_count, d)
        )
        self.attention = StaticAttention(self.kg)
        self.w1, self.w2 = nn.Linear(d, d), nn.Linear(d, d)
        for linear in (self.w1, self.w2):
            nn.init.xavier_normal_(linear.weight)
            nn.init.zeros_(linear.bias)
        self.triples = TripleSampler(triples, graph.node_count, KG_BATCH) if len(triples) else None
        self.item_edges = graph.edges(graph.item_count)
        self.item_nodes = torch.arange(graph.item_count, device=graph.device)

    def forward(self, turn: int, noise: torch.Generator) -> Tensor:
        if turn % self.epoch == 0:
            self.attention.refresh(self.kg)
        loss = bpr_loss(*self._outputs(noise), self.pairs.draw(noise))
        return loss + self.kg.ranking_loss(*self.triples.draw(noise)) if self.triples else loss

    @torch.no_grad()
    def scorer(self) -> Scorer:
        return inner_products(*self._outputs(None))

    def _outputs(self, noise: torch.Generator | None) -> tuple[Tensor, Tensor]:
        users = self._encode(self.everyone.edges, self.everyone.nodes, noise)
        return users, self._encode(self.item_edges, self.item_nodes, noise)

    def _encode(self, edges: Adjacency, nodes: Tensor, noise: torch.Generator | None) -> Tensor:
        every = self.kg.node_emb.weight
        e, heard = (
            every.index_select(0, nodes),
            attend(edges, self.attention(edges, nodes), self.attention.flat(), every),
        )
        layer = F.leaky_relu(self.w1(e + heard)) + F.leaky_relu(self.w2(e * heard))
        return torch.cat([e, F.normalize(dropped(layer, self.dropout, noise), dim=1)], dim=1)
