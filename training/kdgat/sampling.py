"""Every random choice of a step, made on the device with shapes that are known beforehand."""

import numpy as np
import torch
from torch import Tensor, nn

from kgrec.kernels.arrays import Ints, offsets_of
from kgrec.schema.recipes.ranking import RankingRecipe
from kgrec.training.graph.adjacency import Adjacency
from kgrec.training.graph.knowledge import INTERACT

from .network import Reach, View

RELATION_GROUPS = 32


def uniform(count: int, noise: torch.Generator) -> Tensor:
    return torch.rand(count, generator=noise, device=noise.device)


def below(limit: int, shape: tuple[int, ...], noise: torch.Generator) -> Tensor:
    return torch.randint(limit, shape, generator=noise, device=noise.device)


def some_of(count: int, wanted: int, noise: torch.Generator) -> Tensor:
    """Up to `wanted` distinct numbers below `count`."""
    return torch.randperm(count, generator=noise, device=noise.device)[:wanted]


class Views:
    """Copies of the graph with each edge dropped independently with probability ρ (2)."""

    def __init__(self, recipe: RankingRecipe, relation_count: int, device: torch.device) -> None:
        rates = torch.full((relation_count,), recipe.fact_dropout)
        rates[[INTERACT, INTERACT + relation_count // 2]] = recipe.interaction_dropout
        self.rates = rates.to(device)

    @staticmethod
    def whole(reach: Reach) -> View:
        return View(None if reach.inner is None else reach.inner.weights, reach.last.weights)

    def draw(self, reach: Reach, noise: torch.Generator) -> View:
        inner = None if reach.inner is None else self.thinned(reach.inner, noise)
        return View(inner, self.thinned(reach.last, noise))

    def thinned(self, edges: Adjacency, noise: torch.Generator) -> Tensor:
        """Edge weights in a view. An edge that stands for several keeps their expected number."""
        rates = self.rates.index_select(0, edges.relations)
        return torch.where(
            edges.weights > 1, edges.weights * (1 - rates), uniform(len(edges), noise) >= rates
        )


class TripleSampler(nn.Module):
    """Draws triples uniformly, in groups that share a relation."""

    triples: Tensor
    offsets: Tensor

    def __init__(self, triples: Ints, node_count: int, batch: int) -> None:
        super().__init__()
        self.node_count, self.group_size = node_count, max(1, batch // RELATION_GROUPS)
        by_relation = triples[np.argsort(triples[:, 1], kind="stable")].astype(np.int64)
        self.register_buffer("triples", torch.from_numpy(by_relation), persistent=False)
        self.register_buffer(
            "offsets", torch.from_numpy(offsets_of(np.bincount(triples[:, 1]))), persistent=False
        )

    def draw(self, noise: torch.Generator) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Heads [G, M], relations [G], tails [G, M] and corrupted tails [G, M]."""
        shape = RELATION_GROUPS, self.group_size
        relations = self.triples[below(len(self.triples), shape[:1], noise), 1]
        first, end = self.offsets[relations, None], self.offsets[relations + 1, None]
        drawn = self.triples[first + below(2**62, shape, noise) % (end - first)]
        return drawn[..., 0], relations, drawn[..., 2], below(self.node_count, shape, noise)


class NegativeSampler(nn.Module):
    """Priority sampling (Duffield et al., 2007): so many distinct items, popular ones more often."""

    weights: Tensor

    def __init__(self, users_per_item: Ints, count: int) -> None:
        super().__init__()
        self.count = count
        self.register_buffer(
            "weights", torch.from_numpy(users_per_item + 1.0).float().sqrt(), persistent=False
        )

    def draw(self, noise: torch.Generator) -> tuple[Tensor, Tensor]:
        """Item rows, and the log of each one's chance of being among them."""
        if len(self.weights) <= self.count:
            return torch.arange(len(self.weights), device=noise.device), torch.zeros_like(self.weights)
        priorities, rows = (self.weights / (1 - uniform(len(self.weights), noise))).topk(self.count + 1)
        return rows[:-1], (self.weights[rows[:-1]] / priorities[-1]).clamp(max=1).log()
