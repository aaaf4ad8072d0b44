"""LightGCN with InfoNCE between two views of each node: L = L_BPR + λ L_CL."""

import torch
import torch.nn.functional as F
from torch import Tensor

from kgrec.training.engine.plan import Plan
from kgrec.training.graph.collaborative import CollaborativeGraph
from kgrec.training.kdgat.losses import SumOfExponentials, bpr_loss
from kgrec.training.kdgat.pairs import Pairs
from kgrec.training.kdgat.sampling import uniform

from .lightgcn import LightGCN


def info_nce(queries: Tensor, positives: Tensor, keys: Tensor, temperature: float) -> Tensor:
    """Return −ln [exp(q·k₊/τ) / Σ_k exp(q·k/τ)] for each query.

    Inputs have unit length, and k₊ is among `keys`.
    """
    queries, none = queries / temperature, torch.empty(0, dtype=torch.long, device=keys.device)
    sums: Tensor = SumOfExponentials.apply(queries, keys, none)
    return sums.log() - torch.linalg.vecdot(queries, positives)


class Contrastive(LightGCN):
    def __init__(self, graph: CollaborativeGraph, plan: Plan, weight: float) -> None:
        super().__init__(graph, plan)
        self.weight = weight  # λ


class SGL(Contrastive):
    """Wu et al., 2021: the views drop edges, and every other user, or item, is a negative.

    The paper draws its views once an epoch. Here each step does, which leaves no state to save.
    """

    layers, edge_dropout, temperature = 3, 0.1, 0.5

    def forward(self, turn: int, noise: torch.Generator) -> Tensor:
        pairs = self.pairs.draw(noise)
        users, items = self.encode(self.edge_weights).split(self.sizes)
        loss = bpr_loss(users, items, pairs)
        for drawn, first, second in zip(
            (pairs.owners, pairs.liked), self._view(noise), self._view(noise), strict=True
        ):
            rows, counts = drawn.unique(return_counts=True)
            losses = info_nce(
                first.index_select(0, rows), second.index_select(0, rows), second, self.temperature
            )
            loss = loss + self.weight * (losses * counts).sum() / len(drawn)
        return loss

    def _view(self, noise: torch.Generator) -> tuple[Tensor, ...]:
        kept = uniform(len(self.edge_weights) // 2, noise) >= self.edge_dropout
        return F.normalize(self.encode(self.normalised(kept.float())), dim=1).split(self.sizes)


class SimGCL(Contrastive):
    """Yu et al., 2022: the views add noise of length ε to each layer, and negatives are the batch's nodes.

    The output leaves out E⁽⁰⁾.
    """

    epsilon, temperature = 0.1, 0.2

    def encode(self, weights: Tensor) -> Tensor:
        return self.mean_of_layers(self.first_layer(weights), None)

    def forward(self, turn: int, noise: torch.Generator) -> Tensor:
        first = self.first_layer(self.edge_weights)
        views = (self.mean_of_layers(self.perturbed(first, noise), noise) for _ in range(2))
        return self.loss(self.pairs.draw(noise), self.mean_of_layers(first, None), *views)

    def first_layer(self, weights: Tensor) -> Tensor:
        return self.propagate(torch.cat([self.users, self.items]), weights)

    def mean_of_layers(self, e: Tensor, noise: torch.Generator | None) -> Tensor:
        """Return the mean of layers 1 to L, given the first."""
        total = e
        for _ in range(self.layers - 1):
            e = self.propagate(e, self.edge_weights)
            total = total + (e := self.perturbed(e, noise) if noise else e)
        return total / self.layers

    def perturbed(self, e: Tensor, noise: torch.Generator) -> Tensor:
        """Return e + ε sign(e) ⊙ Δ / ‖Δ‖, with Δ uniform in [0, 1)."""
        shift = F.normalize(uniform(e.numel(), noise).view_as(e), dim=1)
        return torch.addcmul(e, e.detach().sign(), shift, value=self.epsilon)

    def loss(self, pairs: Pairs, output: Tensor, first: Tensor, second: Tensor) -> Tensor:
        users, items = output.split(self.sizes)
        loss = bpr_loss(users, items, pairs)
        for rows in (pairs.owners.unique(), pairs.liked.unique() + len(users)):
            queries, keys = (F.normalize(view.index_select(0, rows), dim=1) for view in (first, second))
            loss = loss + self.weight * info_nce(queries, keys, keys, self.temperature).mean()
        return loss


class XSimGCL(SimGCL):
    """Yu et al., 2023: one noisy pass serves both losses. Its output is contrasted with its first layer."""

    epsilon, temperature = 0.2, 0.15

    def forward(self, turn: int, noise: torch.Generator) -> Tensor:
        first = self.perturbed(self.first_layer(self.edge_weights), noise)
        output = self.mean_of_layers(first, noise)
        return self.loss(self.pairs.draw(noise), output, output, first)
