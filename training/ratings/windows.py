"""Samples the LSTM's batches, on the device and without waiting for it."""

from typing import NamedTuple

import torch
from torch import Tensor

LONGEST_READ = 64  # the LSTM learns on runs this long; its mean state carries over to longer ones
FAR_TARGETS = 128
HIDDEN_SHARE = 0.3
CUT_SHORT_SHARE = 0.3
VISIBLE_WEIGHT = 0.05  # without it, a vector may say anything about the items that its user has rated


class Windows(NamedTuple):
    """Positions in the log, a row for each user, and which of them count."""

    read: Tensor  # in time order, padded on the right
    visible: Tensor
    targets: Tensor
    weights: Tensor


def sample_windows(offsets: Tensor, batch: int, window: int, longest: int) -> Windows:
    """A run of each user's ratings, with some hidden; and more targets from outside the run.

    For some users the run's end is hidden too, so that the past has to tell of what comes next.
    """
    device, reads = offsets.device, min(window, LONGEST_READ, longest)
    width = min(round(reads / (1 - HIDDEN_SHARE)), longest)
    users = torch.randint(len(offsets) - 1, (batch, 1), device=device)
    starts, sizes = offsets[users], offsets[users + 1] - offsets[users]
    skip, cut_short, cut = torch.rand(3, batch, 1, device=device)
    lengths, steps = sizes.clamp(max=width), torch.arange(width, device=device)
    run = starts + (skip * (sizes - lengths)).round().long() + steps.minimum(lengths - 1)
    ends = torch.where(cut_short < CUT_SHORT_SHARE, (0.3 + 0.7 * cut) * lengths, lengths)
    visible = (torch.rand(batch, width, device=device) >= HIDDEN_SHARE) & (steps < ends)
    visible |= (steps == 0) & ~visible.any(dim=1, keepdim=True)
    order = (~visible).byte().argsort(dim=1, stable=True)[:, :reads]
    draws = torch.arange(min(FAR_TARGETS, longest - width), device=device)
    far = starts + torch.randint(2**31, (batch, len(draws)), device=device) % sizes
    is_far = ((far < run[:, :1]) | (far > run[:, -1:])) & (draws < sizes)
    weights = torch.cat([torch.where(visible, VISIBLE_WEIGHT, (steps < lengths).float()), is_far], dim=1)
    return Windows(run.gather(1, order), visible.gather(1, order), torch.cat([run, far], dim=1), weights)
