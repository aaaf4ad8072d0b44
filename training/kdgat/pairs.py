"""Draws what BPR compares: an item that a user chose, and one that they did not."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from kgrec.training.graph.collaborative import Users

from .sampling import below

NEGATIVE_TRIES = 4


class Pairs(NamedTuple):
    owners: Tensor  # [B] positions among the users
    liked: Tensor  # [B] item rows
    sampled: Tensor  # [B] item rows
    valid: Tensor  # [B] 0 where no unseen item was found

    def mean(self, losses: Tensor) -> Tensor:
        return (losses * self.valid).sum() / self.valid.sum().clamp(min=1)


class PairSampler(nn.Module):
    known: Tensor

    def __init__(self, users: Users, item_count: int, count: int) -> None:
        super().__init__()
        self.item_count, self.count = item_count, count
        known = (users.edges.heads * item_count + users.edges.tails)[users.interactions]
        self.register_buffer("known", known.sort().values, persistent=False)

    def draw(self, noise: torch.Generator) -> Pairs:
        item_count, known = self.item_count, self.known
        pairs = known[below(len(known), (self.count,), noise)]
        owners = pairs // item_count
        # A fixed number of tries at an item that the user has not seen, so that no loop waits on the device.
        tries = owners[:, None] * item_count + below(item_count, (len(pairs), NEGATIVE_TRIES), noise)
        unseen = known[torch.searchsorted(known, tries).clamp(max=len(known) - 1)] != tries
        valid, choice = unseen.float().max(dim=1, keepdim=True)
        return Pairs(owners, pairs % item_count, tries.gather(1, choice)[:, 0] % item_count, valid[:, 0])
