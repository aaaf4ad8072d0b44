"""The gradient loop that the embeddings and the LSTM share."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from kgrec.training.engine.run import Diverged, Run

REPORT_EVERY = 20  # steps; reading the loss makes the host wait for the device


def descend(
    loss: Callable[[], Tensor], optimizer: torch.optim.Optimizer, steps: int, name: str, run: Run
) -> float:
    """Take the steps, at a rate that falls to zero over the second half. Return the latest mean loss."""
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(1, 2 * (1 - step / steps)))
    recent: list[Tensor] = []
    mean = math.nan
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        value = loss()
        value.backward()
        optimizer.step()
        schedule.step()
        recent.append(value.detach())
        if step % REPORT_EVERY == 0 or step == steps:
            mean, recent = torch.stack(recent).mean().item(), []
            if not math.isfinite(mean):
                raise Diverged(f"the rating model's {name}")
            run.plot(f"ratings/{name} loss", step, mean)
            run.report(f"Ratings: {name}", step / steps)
    return mean
