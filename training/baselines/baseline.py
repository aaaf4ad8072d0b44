"""What the ranking baselines share: a graph with one node for each user, and pairs drawn from it."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from kgrec.training.engine.plan import Plan
from kgrec.training.engine.validation import Scorer
from kgrec.training.graph.collaborative import CollaborativeGraph
from kgrec.training.kdgat.pairs import PairSampler


class Baseline(nn.Module, ABC):
    epochs_between_validations = 1

    def __init__(self, graph: CollaborativeGraph, plan: Plan) -> None:
        super().__init__()
        [self.everyone] = graph.users([np.arange(graph.user_count)])
        self.pairs = PairSampler(self.everyone, graph.item_count, plan.batch_size)

    @abstractmethod
    def forward(self, turn: int, noise: torch.Generator) -> Tensor:
        """Return one step's loss."""

    @abstractmethod
    def scorer(self) -> Scorer: ...


def table(rows: int, dimensions: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_normal_(torch.empty(rows, dimensions)))


def inner_products(users: Tensor, items: Tensor) -> Scorer:
    return lambda some: users[some.rows] @ items.T
