"""The main losses: the paper's BPR, and the default's softmax over hidden items."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from .pairs import Pairs


def bpr_loss(users: Tensor, items: Tensor, pairs: Pairs) -> Tensor:
    """L_BPR = −mean ln σ(ŷ_ui − ŷ_uj) (19), over the valid pairs. Inputs are [users, D] and [items, D]."""
    apart = items.index_select(0, pairs.liked) - items.index_select(0, pairs.sampled)
    return pairs.mean(-F.logsigmoid(torch.linalg.vecdot(users.index_select(0, pairs.owners), apart)))


def softmax_loss(others: Tensor, hidden_logits: Tensor, hidden_users: Tensor, weights: Tensor) -> Tensor:
    """−ln [exp(s_ui) / (Σ_hidden exp(s_uj) + others_u)], as a weighted mean over the hidden pairs."""
    partition = others.index_add(0, hidden_users, hidden_logits.exp())
    losses = partition.index_select(0, hidden_users).log() - hidden_logits
    return (losses * weights).sum() / weights.sum()


class SumOfExponentials(torch.autograd.Function):
    """Σ_j exp(u · v_j) for each user u, leaving out some cells of the [users, candidates] matrix.

    This is most of a step's arithmetic. By hand it needs one such matrix and no elementwise pass on the
    way back. Scores are cosines over a temperature of at least 0.03, so exp cannot overflow.
    """

    @staticmethod
    def forward(ctx: Any, users: Tensor, candidates: Tensor, left_out: Tensor) -> Tensor:
        """`left_out` holds flat positions; one past the last cell means none."""
        cells = users.new_empty(len(users) * len(candidates) + 1)
        terms = torch.mm(users, candidates.T, out=cells[:-1].view(len(users), -1)).exp_()
        cells.index_fill_(0, left_out, 0)
        ctx.save_for_backward(users, candidates, terms)
        return terms.sum(dim=1)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        users, candidates, terms = ctx.saved_tensors
        return upstream[:, None] * (terms @ candidates), terms.T @ (upstream[:, None] * users), None
