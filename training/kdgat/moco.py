"""Momentum contrast (14) and InfoNCE at three levels (15 to 17)."""

import copy

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .network import Encoder


class Queue(nn.Module):
    """First in, first out: the key encoder's latest outputs, and the node that each came from."""

    keys: Tensor
    owners: Tensor

    def __init__(self, length: int, dimensions: int) -> None:
        super().__init__()
        self.register_buffer("keys", F.normalize(torch.randn(length, dimensions), dim=1))
        self.register_buffer("owners", torch.full((length,), -1))

    def push(self, keys: Tensor, owners: Tensor) -> None:
        self.keys = torch.cat([keys, self.keys])[: len(self.keys)]
        self.owners = torch.cat([owners, self.owners])[: len(self.owners)]


def info_nce(queries: Tensor, positives: Tensor, owners: Tensor, queue: Queue, temperature: float) -> Tensor:
    """−mean ln [exp(q·k₊/T) / Σ_j exp(q·k_j/T)], j over k₊ and the queue. Inputs have unit length.

    An older key of the positive's own node is no negative, and is left out.
    """
    queries = queries / temperature
    with torch.no_grad():
        terms = (queries @ queue.keys.T).exp_().mul_(owners[:, None] != queue.owners)
        negatives, slopes = terms.sum(dim=1), terms @ queue.keys
    # Keys have no gradient, so the sum's slope along q is all that the backward pass needs of the matrix.
    negatives = negatives + torch.linalg.vecdot(queries - queries.detach(), slopes)
    positive = torch.linalg.vecdot(queries, positives)
    return ((positive.exp() + negatives).log() - positive).mean()


def in_batch_info_nce(queries: Tensor, keys: Tensor, owners: Tensor, temperature: float) -> Tensor:
    """The same with j over the batch's keys, which have gradients too. Row n's positive is key n."""
    twins = (owners[:, None] == owners).fill_diagonal_(False)
    logits = (queries / temperature @ keys.T).masked_fill(twins, -torch.inf)
    return F.cross_entropy(logits, torch.arange(len(keys), device=keys.device))


def in_batch_contrast(
    encoder: Encoder,
    queries: tuple[Tensor, Tensor],
    keys: tuple[Tensor, Tensor],
    users: Tensor,
    items: Tensor,
    temperature: float,
) -> Tensor:
    """L_CL without MoCo: one encoder makes both views."""
    q_user, q_item, k_user, k_item = (F.normalize(encoder.projection(e), dim=1) for e in (*queries, *keys))
    return (
        in_batch_info_nce(q_user, k_user, users, temperature)
        + in_batch_info_nce(q_item, k_item, items, temperature)
        + in_batch_info_nce(q_user, k_item, items, temperature)
    )


class MomentumContrast(nn.Module):
    def __init__(
        self, query_encoder: Encoder, queue_length: int, momentum: float, temperature: float
    ) -> None:
        super().__init__()
        self.momentum, self.temperature = momentum, temperature
        self.key_encoder = copy.deepcopy(query_encoder).requires_grad_(False)
        dimensions = query_encoder.projected_width
        self.user_queue, self.item_queue = Queue(queue_length, dimensions), Queue(queue_length, dimensions)

    @torch.no_grad()
    def follow(self, query_encoder: Encoder) -> None:
        """θ_k ← m θ_k + (1 − m) θ_q."""
        for key, query in zip(self.key_encoder.parameters(), query_encoder.parameters(), strict=True):
            key.lerp_(query, 1 - self.momentum)

    def forward(
        self,
        query_encoder: Encoder,
        queries: tuple[Tensor, Tensor],
        keys: tuple[Tensor, Tensor],
        users: Tensor,
        items: Tensor,
    ) -> Tensor:
        """L_CL for (user, item) pairs that interacted. `queries` and `keys` hold e* in the two views."""
        q_user, q_item = (F.normalize(query_encoder.projection(e), dim=1) for e in queries)
        k_user, k_item = (F.normalize(self.key_encoder.projection(e), dim=1) for e in keys)
        loss = (
            info_nce(q_user, k_user, users, self.user_queue, self.temperature)
            + info_nce(q_item, k_item, items, self.item_queue, self.temperature)
            + info_nce(q_user, k_item, items, self.item_queue, self.temperature)
        )
        self.user_queue.push(k_user, users)
        self.item_queue.push(k_item, items)
        return loss
