"""Data-parallel training under torchrun. With one process, each of these does nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import nn

LONGEST_WAIT = timedelta(hours=2)  # the others idle while the first process fits the ranker


def _is_one_of_many() -> bool:
    return int(os.environ.get("WORLD_SIZE", 1)) > 1


def rank() -> int:
    return int(os.environ.get("RANK", 0)) if _is_one_of_many() else 0


def size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", 0))


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Join the other processes, if torchrun started any."""
    if not _is_one_of_many():
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=LONGEST_WAIT)
    try:
        yield
    finally:
        dist.destroy_process_group()


def from_leader[T](value: T) -> T:
    """The first process's value, so that all of them take the same branch."""
    box: list[Any] = [value]
    if size() > 1:
        dist.broadcast_object_list(box)
    shared: T = box[0]
    return shared


def averaging_gradients(module: nn.Module) -> nn.Module:
    if size() == 1:
        return module
    # Steps without the auxiliary losses leave some parameters unused. Each process keeps its own queues.
    return nn.parallel.DistributedDataParallel(
        module, find_unused_parameters=True, forward_sync_buffers=False
    )
