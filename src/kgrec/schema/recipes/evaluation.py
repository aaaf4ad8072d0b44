"""Declares a request to evaluate."""

from dataclasses import dataclass
from typing import Literal

from .request import TrainingRequest

Split = Literal["time", "user-time", "random"]


@dataclass(frozen=True)
class EvaluationRequest:
    split: Split | None  # None lets the data decide
    k: int
    sample: int  # the most users to score, and the most visits to replay
    graph: bool
    training: TrainingRequest
