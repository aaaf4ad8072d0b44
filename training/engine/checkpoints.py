"""Saves a training loop's state every so often, so that a killed job can go on from there."""

import time

import safetensors.torch
import torch
from torch import Tensor, nn

from . import distributed
from .run import Shelf

SECONDS_BETWEEN = 20.0


class Checkpoints:
    def __init__(
        self, shelf: Shelf | None, name: str, model: nn.Module, optimizer: torch.optim.Optimizer
    ) -> None:
        self._shelf, self._name, self._model, self._optimizer = shelf, name, model, optimizer
        self._saved_at = time.monotonic()

    def is_due(self) -> bool:
        return self._shelf is not None and time.monotonic() - self._saved_at > SECONDS_BETWEEN

    def save(self, extra: dict[str, Tensor]) -> None:
        if self._shelf is None or distributed.rank() > 0:
            return
        moments = {
            f"{number}.{name}": value
            for number, state in self._optimizer.state_dict()["state"].items()
            for name, value in state.items()
        }
        groups = {"model": self._model.state_dict(), "optimizer": moments, "extra": extra}
        flat = {
            f"{group}/{name}": t.cpu().clone() for group, named in groups.items() for name, t in named.items()
        }
        self._shelf[self._name] = safetensors.torch.save(flat)
        self._saved_at = time.monotonic()

    def restore(self) -> dict[str, Tensor] | None:
        """Load the model and the optimiser, and return the rest of what was saved, if anything was."""
        if self._shelf is None or (content := self._shelf.get(self._name)) is None:
            return None
        groups: dict[str, dict[str, Tensor]] = {"model": {}, "optimizer": {}, "extra": {}}
        for key, tensor in safetensors.torch.load(content).items():
            group, name = key.split("/", 1)
            groups[group][name] = tensor
        self._model.load_state_dict(groups["model"])
        moments: dict[int, dict[str, Tensor]] = {}
        for key, tensor in groups["optimizer"].items():
            number, name = key.split(".", 1)
            moments.setdefault(int(number), {})[name] = tensor
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})
        return groups["extra"]
