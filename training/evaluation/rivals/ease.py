"""EASE (Steck, 2019): B = I − P / diag(P), with P = (XᵀX + λI)⁻¹."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import scipy.sparse as sp
import torch

from kgrec.kernels.arrays import Ints

from .lists import Histories, Leaders

PENALTIES = (3, 10, 30, 100, 300, 1_000, 3_000, 10_000)
EXACT_ITEMS = 5_000  # the cost grows with the cube
BLOCK_TARGETS, BLOCK_INPUTS = 1_000, 3_000


def ease_lists(
    histories: Histories, users: Ints, k: int, penalties: Sequence[float], report: Callable[[float], None]
) -> list[Ints]:
    """The users' lists under each λ."""
    by_item, done = histories.liked.tocsc(), 0
    leaders = [Leaders(histories, users, k) for _ in penalties]
    for inputs, count in _blocks(by_item):
        gram = torch.from_numpy((by_item[:, inputs].T @ by_item[:, inputs]).toarray())
        for penalty, best in zip(penalties, leaders, strict=True):
            report(done / by_item.shape[1])
            inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram + penalty * torch.eye(len(gram))))
            weights = (inverse[:count] / -inverse.diagonal()[:count, None]).fill_diagonal_(0)
            best.offer(inputs, inputs[:count], weights.T.contiguous().numpy())
        done += count
    return [best.lists() for best in leaders]


def _blocks(by_item: sp.csc_array) -> Iterator[tuple[Ints, int]]:
    """Items to invert together, and how many of the first take their column of B from that inverse.

    A large catalogue is cut into groups of related items, each predicted from the items most related to it.
    """
    users = np.diff(by_item.indptr)
    if len(users) <= EXACT_ITEMS:
        yield np.arange(len(users)), len(users)
        return
    scaled = (by_item * users.clip(min=1).astype(np.float32) ** -0.5).tocsc()
    waiting = users > 0
    while waiting.any():
        reach = np.zeros(len(users), np.float32)
        reach[np.argmax(users * waiting)] = 1
        for _ in range(2):  # the cosines with the most popular item that waits, then with its neighbours
            reach = scaled.T @ (scaled @ reach)
        targets = np.flatnonzero(waiting)[np.argsort(-reach[waiting], kind="stable")[:BLOCK_TARGETS]]
        waiting[targets] = False
        related = scaled.T @ scaled[:, targets].sum(axis=1)
        related[targets] = -1
        others = np.argsort(-related, kind="stable")[: BLOCK_INPUTS - len(targets)]
        yield np.concatenate([targets, others]), len(targets)
