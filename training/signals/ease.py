"""EASE (Steck, 2019) over the whole catalogue: B = I − P / diag(P), with P = (G + diag(G) + λI)⁻¹.

diag(G) is the penalty that dropping half of each history amounts to. In G = XᵀWX a user counts by one over
the root of their history's length, so long ones do not take over.

The inverse costs the cube of the items, so only the most popular share an exact one. The others are taken in
blocks, each inverted with the items most related to it, as in Steck's Markov random fields (NeurIPS 2019).
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from kgrec.bundle.format import Part
from kgrec.kernels.arrays import Floats, Ints, rows_of, unit_rows

from .cooccurrence import matrix_part
from .inputs import Inputs

EXACT_ITEMS = 5_000
BLOCK, RELATED = 500, 700
KEPT, KEPT_FOR_RARE = 300, 50  # weights in a row; and those from or to an item outside the exact inverse


def fit(inputs: Inputs) -> Part:
    every, vectors = inputs.preferences, inputs.kdgat.arrays["item_vectors"]
    return matrix_part(ease(every.offsets, every.items, vectors, inputs.device))


def ease(offsets: Ints, items: Ints, vectors: Floats, device: torch.device) -> sp.csr_array:
    """`vectors` has a row for each item, and only decides which rare items share a block."""
    count = len(vectors)
    users, lengths = np.bincount(items, minlength=count), np.diff(offsets)
    head = np.sort(np.argsort(-users, kind="stable")[:EXACT_ITEMS])
    shares = np.repeat(np.maximum(lengths, 1) ** -0.5, lengths)
    by_user = sp.csr_array(
        (np.sqrt(shares / shares.mean(), dtype=np.float32), items, offsets), (len(lengths), count)
    )
    by_item, penalty = by_user.tocsc(), 10 * max(users[head].mean(), 1) ** 0.75
    is_head, norms = np.isin(np.arange(count), head), np.maximum(users, 1) ** -0.5

    def weights_among(rows: Ints) -> Tensor:
        seen = by_item[:, rows]
        gram = torch.from_numpy((seen.T @ seen).toarray()).to(device)
        gram.diagonal().mul_(2).add_(penalty)
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram))
        return inverse.div_(-inverse.diagonal().clone()).fill_diagonal_(0).contiguous()

    cells = [_largest(weights_among(head), head, head, KEPT)]
    for block in _blocks(np.flatnonzero(~is_head & (users > 0)), unit_rows(vectors)):
        reach = by_item[:, block] @ norms[block]
        reached = np.flatnonzero(reach)
        related = norms * (reach[reached] @ by_user[reached])
        related[block] = 0
        others = np.argpartition(-related, min(RELATED, count - 1))[:RELATED]
        rows = np.concatenate([block, others[related[others] > 0]])
        weights, popular = weights_among(rows), np.flatnonzero(is_head[rows])
        targets, sources, values = _largest(weights[:, : len(block)].T, block, rows, KEPT_FOR_RARE)
        cells.append((sources, targets, values))
        cells.append(_largest(weights[: len(block), popular], block, rows[popular], KEPT_FOR_RARE))
    sources, targets, values = map(np.concatenate, zip(*cells, strict=True))
    return _pruned(sp.csr_array((values, (sources, targets)), (count, count)))


def _blocks(rows: Ints, vectors: Floats) -> Iterator[Ints]:
    """Halve the items along the direction in which they differ most, until each half is a block."""
    if len(rows) <= BLOCK:
        yield from [rows] if len(rows) else []
        return
    centred = vectors[rows] - vectors[rows].mean(axis=0)
    order = rows[np.argsort(centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, -1], kind="stable")]
    for half in np.array_split(order, 2):
        yield from _blocks(half, vectors)


def _largest(weights: Tensor, rows: Ints, columns: Ints, count: int) -> tuple[Ints, Ints, Floats]:
    kept = weights.abs().topk(min(count, len(columns)), sorted=False).indices
    values = weights.gather(1, kept).cpu().numpy().ravel()
    return rows.repeat(kept.shape[1]), columns[kept.cpu().numpy().ravel()], values


def _pruned(matrix: sp.csr_array) -> sp.csr_array:
    """A popular item leads to very many rare ones, and each weight in its row costs time at serving."""
    rows = rows_of(matrix.indptr)
    crowded = np.flatnonzero(np.diff(matrix.indptr)[rows] > KEPT)
    order = crowded[np.lexsort((-np.abs(matrix.data[crowded]), rows[crowded]))]
    matrix.data[order[crowded - matrix.indptr[rows[crowded]] >= KEPT]] = 0
    matrix.eliminate_zeros()
    return matrix
