"""EASE over the most popular items."""

import numpy as np
import scipy.sparse as sp
import torch

from kgrec.bundle.format import Part
from kgrec.kernels.arrays import Ints

from .cooccurrence import matrix_part
from .inputs import Inputs

EASE_ITEMS = 5_000  # its cost grows with the cube
EASE_KEPT = 300


def fit(inputs: Inputs) -> Part:
    return matrix_part(
        ease(inputs.preferences.offsets, inputs.preferences.items, inputs.item_count, inputs.device)
    )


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
