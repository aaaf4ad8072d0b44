"""Where the LSTM starts from: each item's bias, and the directions in which tastes for it differ."""

import numpy as np
import scipy.sparse as sp

from kgrec.data.history import Log
from kgrec.kernels.arrays import Floats, damped_means
from kgrec.rating.sequence import USER_DAMPING

ITEM_DAMPING = 5.0
SIZE_DAMPING = 300
POWER_STEPS = 8
DEVIATION = 0.1
CONSTANT = 0.5


def item_biases(log: Log, ratings: Floats, item_count: int) -> tuple[Floats, Floats]:
    """Return b_i in r_ui ≈ b_u + b_i, by alternating damped means, and what that leaves of each rating."""
    items, of_users = log.events.items, np.zeros(log.user_count, np.float32)
    for _ in range(4):
        of_items = damped_means(items, ratings - of_users[log.users], item_count, ITEM_DAMPING)
        of_users = damped_means(log.users, ratings - of_items[items], log.user_count, USER_DAMPING)
    return of_items, ratings - of_items[items] - of_users[log.users]


def item_directions(log: Log, residuals: Floats, item_count: int, size: int, seed: int) -> Floats:
    """Return [items, size]: the residuals' leading singular vectors times their values, then a constant."""
    items, random = log.events.items, np.random.default_rng(seed)
    item_scales = (np.bincount(items, minlength=item_count) + SIZE_DAMPING) ** -0.5
    scaled = residuals * item_scales[items] * (np.diff(log.offsets) + SIZE_DAMPING)[log.users] ** -0.5
    matrix = sp.csr_array((scaled, items, log.offsets), shape=(log.user_count, item_count))
    # Subspace iteration, since ARPACK needs more items than directions.
    basis = random.standard_normal((item_count, size - 1))
    for _ in range(POWER_STEPS):
        basis = matrix.T @ (matrix @ np.linalg.qr(basis)[0])
    vectors, squares, _ = np.linalg.svd(basis, full_matrices=False)
    found = vectors * np.sqrt(squares) * item_scales[:, None]
    found *= DEVIATION / (np.sqrt(np.square(found).mean(axis=1)[items].mean()) + 1e-12)
    directions = np.full((item_count, size), CONSTANT, np.float32)
    directions[:, :-1] = random.normal(0, DEVIATION / 10, (item_count, size - 1))
    directions[:, : found.shape[1]] += found
    return directions
