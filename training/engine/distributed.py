"""Data-parallel training under torchrun. With one process, each of these does nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import numba
import torch
import torch.distributed as dist
from torch import nn

from kgrec.kernels import cores

LONGEST_WAIT = timedelta(hours=2)  # the others idle while the first process fits the ranker


def _is_one_of_many() -> bool:
    return int(os.environ.get("WORLD_SIZE", 1)) > 1


def rank() -> int:
    return int(os.environ.get("RANK", 0)) if _is_one_of_many() else 0


def size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", 0))


def lift_thread_limit(threads: int | None) -> None:
    """torchrun leaves each process one thread, though most stages run in the first process alone."""
    if _is_one_of_many() and os.environ.get("OMP_NUM_THREADS") == "1":
        from threadpoolctl import threadpool_limits

        os.environ["OMP_NUM_THREADS"] = str(count := threads or cores.AVAILABLE)  # for children
        threadpool_limits(count)
        torch.set_num_threads(count)


@contextmanager
def sharing_cores() -> Iterator[None]:
    """Divide this machine's threads among its processes, for steps that all of them take."""
    in_torch, in_numba = torch.get_num_threads(), numba.get_num_threads()
    processes = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    numba.set_num_threads(max(in_numba // processes, 1))
    torch.set_num_threads(max(in_torch // processes, 1))
    try:
        yield
    finally:
        numba.set_num_threads(in_numba)
        torch.set_num_threads(in_torch)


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
