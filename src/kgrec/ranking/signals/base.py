"""What every signal offers to the pipeline."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from kgrec.bundle.format import Part
from kgrec.kernels.arrays import Floats, Ints, read_only
from kgrec.ranking.kdgat.retrieval import Index
from kgrec.ranking.kdgat.user_vectors import UserVectors
from kgrec.ranking.requests import Requests


class Column(NamedTuple):
    """One feature, and its weight in the plain blend, in deviations among the candidates."""

    name: str
    with_times: float = 0.0
    without_times: float | None = 0.0  # None leaves it out of a model whose log has no times
    # A rule rather than evidence: the score loses the feature as it is, and no ranker may learn to undo that.
    is_penalty: bool = False

    def prior(self, has_times: bool) -> float | None:
        return self.with_times if has_times else self.without_times


@dataclass(frozen=True)
class Context:
    """What a signal may read of its version, besides its own part."""

    users: UserVectors  # ML-KDGATMoco's encoder
    index: Index  # of its item vectors
    content: Part  # the items' facts
    has_times: bool


class Signal(ABC):
    """One kind of evidence that a user wants an item. It reads only its bundle, so any thread may ask."""

    columns: ClassVar[tuple[Column, ...]]

    def __init__(self, part: Part, context: Context, blend: Floats) -> None:
        """`blend` is the weight of each column in the first stage, by which candidates are proposed."""
        self.arrays: Mapping[str, np.ndarray] = {name: read_only(a) for name, a in part.arrays.items()}
        self.context, self.blend = context, blend

    def candidates(self, requests: Requests, count: int) -> Ints:
        """Return up to so many unhidden items for each request, [B, count], padded with −1."""
        return np.empty((len(requests), 0), np.int32)

    @classmethod
    def proposes(cls) -> bool:
        return cls.candidates is not Signal.candidates

    @abstractmethod
    def features(self, requests: Requests, items: Ints) -> Floats:
        """Return the features of each request's items, [B, C, columns]. Those of item −1 are never read."""

    def contributions(self, requests: Requests, position: int, items: Ints, slopes: Floats) -> Floats | None:
        """Return what each entry of one request's history adds to each item's score, [C, history].

        `slopes` [C, columns] is ∂score/∂feature. A signal that reads no single entry returns None.
        """
        return None
