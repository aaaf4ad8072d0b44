"""What every model's training is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import torch

from kgrec.bundle.format import Part
from kgrec.errors import InvalidInput, KgrecError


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


class Skipped(KgrecError):
    """This data cannot train this model. The message says why."""


class Diverged(KgrecError):
    def __init__(self, model: str) -> None:
        super().__init__(f"Training {model} diverged (the loss is not finite); lower its learning rate.")


def choose_device(name: str, index: int = 0) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InvalidInput("The device cuda was asked for, but torch finds no usable GPU.")
    return torch.device("cuda", index) if name != "cpu" and torch.cuda.is_available() else torch.device("cpu")
