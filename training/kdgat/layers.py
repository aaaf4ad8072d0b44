"""The parts that the encoder is made of."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kgrec.schema.recipes.ranking import RankingRecipe
from kgrec.training.graph.attention import Scoring


class Attention(nn.Module):
    """The per-node half of equations 5 to 8: each third of W, applied to e'."""

    def __init__(self, dimensions: int, recipe: RankingRecipe) -> None:
        super().__init__()
        self.ends = NormedProjection(dimensions, 2 * recipe.attention_dimensions, recipe.transform_rank)
        self.relation = NormedProjection(recipe.relation_dimensions, recipe.attention_dimensions, None)
        self.a = nn.Parameter(torch.zeros(recipe.attention_dimensions))  # starts as a plain mean

    def forward(self, nodes: Tensor, relations: Tensor) -> Scoring:
        head_part, tail_part = self.ends(nodes).chunk(2, dim=1)
        return Scoring(head_part, tail_part.contiguous(), self.relation(relations), self.a)


class NormedProjection(nn.Module):
    """W e', where e' = LayerNorm(e + Transform(e)) and Transform is linear.

    e' is never formed: W (x − μ) / σ = (W − its rows' means) x / σ, and σ² = ‖x‖² / d − μ².
    """

    def __init__(self, dimensions: int, width: int, rank: int | None) -> None:
        super().__init__()
        self.down = nn.Linear(dimensions, rank, bias=False) if rank else None
        self.up = nn.Parameter(torch.zeros(rank or dimensions, dimensions))
        self.w = nn.Parameter(torch.empty(dimensions, width).uniform_(-1, 1) / dimensions**0.5)

    def forward(self, e: Tensor) -> Tensor:
        d = e.shape[1]
        x = (
            torch.addmm(e, self.down(e), self.up)
            if self.down
            else e @ (torch.eye(d, device=e.device) + self.up)
        )
        projected, mean = (x @ F.pad(self.w - self.w.mean(dim=0), (0, 1), value=1 / d)).split(
            self.w.shape[1], dim=1
        )
        variance = torch.linalg.vector_norm(x, dim=1, keepdim=True).square() / d - mean.square()
        return projected * (variance.clamp(min=0) + 1e-5).rsqrt()


class BiInteraction(nn.Module):
    """LeakyReLU(W₁(e + e_N)) + LeakyReLU(W₂(e ⊙ e_N)) (9 to 11)."""

    def __init__(self, dimensions: int, slope: float) -> None:
        super().__init__()
        self.slope = slope
        self.w1 = nn.Parameter(torch.eye(dimensions))
        self.w2 = nn.Parameter(torch.randn(dimensions, dimensions) * 0.5 / dimensions**0.5)

    def forward(self, e: Tensor, neighbourhood: Tensor) -> Tensor:
        added, multiplied = (e + neighbourhood) @ self.w1, e * neighbourhood
        if self.slope == 1:
            return torch.addmm(added, multiplied, self.w2)
        return F.leaky_relu(added, self.slope) + F.leaky_relu(multiplied @ self.w2, self.slope)


class Readout(nn.Module):
    """u + W₄ ReLU(W₃ u + b₃) + b₄, for u at length one. It is not in the paper.

    The layers give a weighted mean of a user's items, so without it tastes could only add up.
    """

    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.w3 = nn.Parameter(torch.empty(width, units).uniform_(-1, 1) / width**0.5)
        self.w4 = nn.Parameter(torch.empty(units, width).uniform_(-0.1, 0.1) / units**0.5)
        self.b3, self.b4 = nn.Parameter(torch.zeros(units)), nn.Parameter(torch.zeros(width))
        self.scale = width**0.5  # so that the weights see entries of about one

    def forward(self, users: Tensor) -> Tensor:
        users = unit(users) * self.scale
        return users + torch.addmm(self.b4, torch.addmm(self.b3, users, self.w3).relu(), self.w4)


def dropped(e: Tensor, rate: float, noise: torch.Generator | None) -> Tensor:
    """Message dropout. There is no noise outside training."""
    if noise is None or not rate:
        return e
    # Random numbers are slow on a CPU, so rows draw their masks from a small pool.
    pool = torch.rand(min(len(e), 256), e.shape[1], generator=noise, device=e.device) >= rate
    drawn = torch.randint(len(pool), (len(e),), generator=noise, device=e.device)
    return e * (pool / (1 - rate)).index_select(0, drawn)


def unit(vectors: Tensor) -> Tensor:
    return vectors * (torch.linalg.vecdot(vectors, vectors) + 1e-20).rsqrt()[:, None]
