"""What every model's training is given, and what it gives back."""

import ctypes
import platform
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

import numba
import torch

from kgrec.bundle.format import Part
from kgrec.errors import InvalidInput, KgrecError
from kgrec.kernels import cores

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


class Shelf(Protocol):
    """Where checkpoints outlive the process."""

    def get(self, name: str, /) -> bytes | None: ...

    def __setitem__(self, name: str, content: bytes, /) -> None: ...


@dataclass(frozen=True)
class Run:
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    seed: int = 0
    # A stage's name and the share of it that is done. Call it every second or so: it raises to cancel.
    report: Callable[[str, float], None] = lambda stage, done: None
    # A curve's name, a step and a value.
    plot: Callable[[str, int, float], None] = lambda curve, step, value: None
    shelf: Shelf | None = None


@dataclass(frozen=True)
class Fitted:
    part: Part
    metrics: Mapping[str, float]  # on held-out data
    notes: tuple[str, ...] = ()  # sentences for the user


@dataclass
class Outcome:
    """A whole version, as the stages of training fill it in."""

    parts: dict[str, Part] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)  # seconds
    notes: list[str] = field(default_factory=list)

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.timings[stage] = round(self.timings.get(stage, 0) + time.perf_counter() - start, 3)


class Worse(KgrecError):
    """An automatic retrain did not match the active version."""


class Skipped(KgrecError):
    """This data cannot train this model. The message says why."""


class Diverged(KgrecError):
    def __init__(self, model: str) -> None:
        super().__init__(f"Training {model} diverged (the loss is not finite); lower its learning rate.")


def use_threads(count: int | None) -> None:
    """None leaves torch's choice, which is every core."""
    count = count or torch.get_num_threads()
    numba.set_num_threads(min(count, numba.config.NUMBA_NUM_THREADS))
    torch.set_num_threads(count)
    cores.limit(count)
    torch.set_flush_denormal(True)  # Adam's moments for rare items decay into them, and they are slow


def reuse_memory() -> None:
    """glibc hands a large freed block back to the system, so each step would fault in the same pages anew."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((M_MMAP_THRESHOLD, 32 << 20), (M_TRIM_THRESHOLD, 512 << 20)):
            ctypes.CDLL(None).mallopt(option, value)


def choose_device(name: str, index: int = 0) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InvalidInput("The device cuda was asked for, but torch finds no usable GPU.")
    return torch.device("cuda", index) if name != "cpu" and torch.cuda.is_available() else torch.device("cpu")
