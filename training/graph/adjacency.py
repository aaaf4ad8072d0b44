"""Edges in the layout that attention reads."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from kgrec.kernels.arrays import Floats, Ints, offsets_of


@dataclass(frozen=True, eq=False)
class Adjacency:
    """Edges sorted by head (CSR). A head listens to its tails."""

    offsets: Tensor  # [heads + 1]
    heads: Tensor  # [E]
    tails: Tensor  # [E]
    relations: Tensor  # [E]
    weights: Tensor  # [E] how many parallel edges this one stands for
    # The transpose, with which the backward pass sums each tail's gradient in a fixed order.
    by_tail: Tensor  # [E] edge positions, sorted by tail
    tail_offsets: Tensor  # [distinct tails + 1] into `by_tail`

    @classmethod
    def of(cls, head_count: int, heads: Ints, relations: Ints, tails: Ints, weights: Floats) -> Self:
        order = np.argsort(heads, kind="stable")
        heads, relations, tails = (column[order].astype(np.int64) for column in (heads, relations, tails))
        by_tail = np.argsort(tails, kind="stable")
        columns = (
            offsets_of(np.bincount(heads, minlength=head_count)),
            heads,
            tails,
            relations,
            weights[order].astype(np.float32),
            by_tail,
            offsets_of(np.unique(tails, return_counts=True)[1]),
        )
        return cls(*map(torch.from_numpy, columns))

    @property
    def head_count(self) -> int:
        return len(self.offsets) - 1

    def __len__(self) -> int:
        return len(self.tails)

    def to(self, device: torch.device) -> Self:
        return replace(
            self, **{column.name: getattr(self, column.name).to(device) for column in fields(self)}
        )
