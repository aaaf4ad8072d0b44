"""KGCN (Wang et al., 2019) with one hop: ŷ = u · tanh(W (e_i + Σ_k softmax_k(u · r_k) e_k) + b).

The k are a fixed sample of the item's neighbours in the knowledge graph. The loss is binary cross-entropy.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kgrec.training.engine.plan import Plan
from kgrec.training.engine.validation import Scorer
from kgrec.training.graph.adjacency import Adjacency
from kgrec.training.graph.collaborative import CollaborativeGraph, Users
from kgrec.training.graph.knowledge import INTERACT

from .baseline import Baseline, table

NEIGHBOURS = 4
PAIRS_AT_ONCE = 20_000


class KGCN(Baseline):
    epochs_between_validations = 10  # an item's vector depends on the user, so ranking every item is slow

    def __init__(self, graph: CollaborativeGraph, plan: Plan) -> None:
        super().__init__(graph, plan)
        d = plan.dimensions
        sizes = graph.user_count, graph.first_user, graph.relation_count // 2
        self.users, self.entities, self.relations = (table(size, d) for size in sizes)
        self.w, self.b = table(d, d), nn.Parameter(torch.zeros(d))
        self.nearby, self.links = (column.to(graph.device) for column in sampled_neighbours(graph))

    def forward(self, turn: int, noise: torch.Generator) -> Tensor:
        pairs = self.pairs.draw(noise)
        users = self.users.index_select(0, pairs.owners)
        affinities = users @ self.relations.T

        def scores(items: Tensor) -> Tensor:
            shares = self._shares(affinities.gather(1, self.links[items]))
            mixed = F.embedding_bag(self.nearby[items], self.entities, mode="sum", per_sample_weights=shares)
            return torch.linalg.vecdot(users, torch.addmm(self.b, mixed, self.w).tanh())

        return pairs.mean(F.softplus(-scores(pairs.liked)) + F.softplus(scores(pairs.sampled))) / 2

    @torch.no_grad()
    def scorer(self) -> Scorer:
        projected = self.entities[self.nearby] @ self.w  # [items, 1 + K, d]; W is linear, so it can go first
        projected[:, 0] += self.b

        def scores(users: Tensor) -> Tensor:
            shares = self._shares((users @ self.relations.T)[:, self.links])
            items = torch.bmm(shares.transpose(0, 1), projected).tanh_()  # [items, users, d]
            return items.mul_(users).sum(dim=2).T

        def in_pieces(some: Users) -> Tensor:
            pieces = self.users[some.rows].split(max(1, PAIRS_AT_ONCE // len(projected)))
            return torch.cat([scores(piece) for piece in pieces])

        return in_pieces

    @staticmethod
    def _shares(affinities: Tensor) -> Tensor:
        """Turn affinities [..., K] into weights [..., 1 + K], with the item itself first."""
        return F.pad(affinities.softmax(dim=-1), (1, 0), value=1.0)


def sampled_neighbours(graph: CollaborativeGraph) -> tuple[Tensor, Tensor]:
    """Return each item and K of its neighbours, [items, 1 + K], and the relations to them, [items, K].

    Neighbours repeat only where there are fewer than K. An item with none is its own.
    """
    both_ways = np.concatenate([graph.knowledge.triples, graph.knowledge.triples[:, ::-1]])
    lone = np.setdiff1d(np.arange(graph.item_count), both_ways[:, 0])
    triples = np.concatenate([both_ways, np.column_stack([lone, np.full_like(lone, INTERACT), lone])])
    heads, relations, tails = triples[torch.randperm(len(triples)).numpy()].T
    edges = Adjacency.of(graph.first_user, heads, relations, tails, np.ones(len(heads)))
    first, degree = (column[: graph.item_count, None] for column in (edges.offsets, edges.offsets.diff()))
    chosen = first + torch.arange(NEIGHBOURS) % degree
    return torch.cat([torch.arange(graph.item_count)[:, None], edges.tails[chosen]], dim=1), edges.relations[
        chosen
    ]
