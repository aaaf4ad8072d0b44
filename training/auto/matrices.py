"""Sparse item-item matrices. Row i holds what item i in a history says about other items."""

import numpy as np
import scipy.sparse as sp
import torch
from numba import prange

from kgrec.kernels.arrays import Floats, Ints, offsets_of, rows_of
from kgrec.kernels.compiling import kernel

EASE_ITEMS = 5_000  # the most popular; its cost grows with the cube
EASE_KEPT = 300
KEPT = 100
NEIGHBOUR_REACH = 500  # items apart in one history, which bounds the cost of a very long one
PIECES = 64


def ease(offsets: Ints, items: Ints, count: int, device: torch.device) -> sp.csr_array:
    """B = I − P / diag(P), with P = (G + diag(G) + λI)⁻¹, keeping each row's largest weights.

    That is EASE (Steck, 2019) with the penalty that dropping half of each history amounts to. In
    G = XᵀWX a user counts by one over the root of their history's length, so long ones do not take over.
    """
    users, lengths = np.bincount(items, minlength=count), np.diff(offsets)
    head = np.sort(np.argsort(-users, kind="stable")[:EASE_ITEMS])
    shares = np.repeat(np.maximum(lengths, 1) ** -0.5, lengths)
    roots = np.sqrt(shares / shares.mean(), dtype=np.float32)
    seen = sp.csr_array((roots, items, offsets), (len(lengths), count))[:, head]
    gram = torch.from_numpy((seen.T @ seen).toarray()).to(device)
    gram.diagonal().mul_(2).add_(10 * max(users[head].mean(), 1) ** 0.75)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram))
    weights = inverse.div_(-inverse.diagonal().clone()).fill_diagonal_(0).contiguous()
    kept = weights.abs().topk(min(EASE_KEPT, len(head)), sorted=False).indices
    cells = head.repeat(kept.shape[1]), head[kept.cpu().numpy().ravel()]
    matrix = sp.csr_array((weights.gather(1, kept).cpu().numpy().ravel(), cells), (count, count))
    matrix.eliminate_zeros()
    return matrix


def neighbours(offsets: Ints, items: Ints, signs: Floats, count: int) -> sp.csr_array:
    """Shrunk cosine. A dislike is −1, so items that divide the same people are not neighbours."""
    norms = np.sqrt(np.bincount(items, minlength=count))
    return _related(offsets, items, signs, np.ones(2 * NEIGHBOUR_REACH + 1), norms, norms, shrink=10)


def transitions(offsets: Ints, items: Ints, count: int) -> sp.csr_array:
    """What follows each item within 20 steps, the nearer the more. What precedes it counts 0.4 of that."""
    steps = np.arange(-20, 21)
    window = 0.85 ** (np.abs(steps) - 1.0) * np.where(steps < 0, 0.4, 1)
    users = np.bincount(items, minlength=count).astype(np.float64)
    return _related(offsets, items, np.ones(len(items)), window, users**0.75, users**0.25, shrink=10)


def together(orders: Ints, items: Ints, count: int) -> sp.csr_array:
    """The shrunk cosine of items over the orders that they are in. Order 0 is "no order"."""
    lines = np.unique((orders.astype(np.int64) << 32 | items)[orders > 0])
    offsets, items = (
        offsets_of(np.unique(lines >> 32, return_counts=True)[1]),
        (lines & 0xFFFFFFFF).astype(np.int32),
    )
    return neighbours(offsets, items, np.ones(len(items)), count)


def _related(
    offsets: Ints,
    items: Ints,
    signs: Floats,
    window: Floats,
    row_norms: Floats,
    column_norms: Floats,
    shrink: float,
) -> sp.csr_array:
    count = len(row_norms)
    by_item = np.argsort(items, kind="stable"), offsets_of(np.bincount(items, minlength=count))
    weights = signs.astype(np.float32), window.astype(np.float32), row_norms, column_norms
    columns, values = _strongest(offsets, rows_of(offsets), items, *by_item, *weights, shrink)
    found = values > 0
    return sp.csr_array((values[found], columns[found], offsets_of(found.sum(axis=1))), (count, count))


@kernel(parallel=True)
def _strongest(
    offsets: Ints,
    owners: Ints,
    items: Ints,
    by_item: Ints,
    item_offsets: Ints,
    signs: Floats,
    window: Floats,
    row_norms: Floats,
    column_norms: Floats,
    shrink: float,
) -> tuple[Ints, Floats]:
    """Each row's largest Σ window[distance] · sign · sign / (row norm · column norm + shrink)."""
    count, reach = len(row_norms), len(window) // 2
    columns, values = np.zeros((count, KEPT), np.int32), np.zeros((count, KEPT), np.float32)
    for piece in prange(PIECES):
        totals, touched = np.zeros(count, np.float32), np.empty(count + 1, np.int32)
        is_touched = np.zeros(count, np.bool_)
        for item in range(np.int64(piece), count, PIECES):
            size = 0
            for here in by_item[item_offsets[item] : item_offsets[item + 1]]:
                owner = owners[here]
                for there in range(
                    max(offsets[owner], here - reach), min(offsets[owner + 1], here + reach + 1)
                ):
                    other = items[there]
                    totals[other] += window[there - here + reach] * signs[here] * signs[there]
                    touched[size] = other
                    size += not is_touched[other]
                    is_touched[other] = True
            totals[item] = 0
            others = touched[:size]
            scores = totals[others] / (row_norms[item] * column_norms[others] + shrink)
            strongest = np.argsort(-scores, kind="mergesort")[:KEPT]
            columns[item, : len(strongest)], values[item, : len(strongest)] = (
                others[strongest],
                scores[strongest],
            )
            totals[others], is_touched[others] = 0, False
    return columns, values
