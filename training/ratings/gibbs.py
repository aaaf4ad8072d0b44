"""One side, users or items, of a Bayesian factor model whose priors are regressions on features.

r_ui = p_u · q_i + a_u + b_i + ε, with ε ~ N(0, 1 / (τ_u τ_i)). A side's rows are [p_u ‖ a_u] or [q_i ‖ b_i],
and row ~ N(xᵀW, diag(1 / λ)) for its features x. Every variance is sampled too, so nothing needs tuning.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import scipy.sparse as sp

from kgrec.kernels.arrays import Floats, Ints, offsets_of

from .conditionals import ALPHA, sample_rows, sample_weights

SHARES = 4  # of the rows, for each thread
# Where the chain starts: the deviation of a row from its mean, and of the weights of a feature.
ROW_DEVIATION, IMPLICIT_DEVIATION, FEATURE_DEVIATION = 0.15, 0.2, 0.07


class Side:
    def __init__(self, size: int, width: int, noise_prior: float, random: np.random.Generator) -> None:
        self.rows = 0.1 * random.standard_normal((size, width), np.float32)
        self.precisions = np.full(width, ROW_DEVIATION**-2, np.float32)  # λ
        self.noise_precisions = np.ones(size, np.float32)  # τ
        self.weights = np.empty((0, width), np.float32)  # W
        self._noise_prior, self._random = noise_prior, random

    def observe(self, ratings: Any, groups: Sequence[Any]) -> None:
        """Take [rows, other side] ratings and groups of features. A second call keeps what was learned."""
        self._ratings = ratings.indptr.astype(np.int64), ratings.indices.astype(np.int32), ratings.data
        self.sizes = np.diff(ratings.indptr)
        self._rated = self.sizes > 0
        groups = [_implicit(ratings), *groups, sp.csr_array(np.ones((len(self.rows), 1), np.float32))]
        self._features = sp.hstack(groups, format="csr")
        # A row without ratings only echoes its prior, so it must not inform it.
        columns = self._features[self._rated].tocsc()
        self._columns = columns.indptr.astype(np.int64), columns.indices.astype(np.int32), columns.data
        self._bounds = offsets_of([group.shape[1] for group in groups])
        if not len(self.weights):
            self.weights = np.zeros((self._bounds[-1], self.rows.shape[1]), np.float32)
            self._weight_precisions = np.full(
                (len(groups), self.rows.shape[1]), FEATURE_DEVIATION**-2, np.float32
            )
            self._weight_precisions[0] = IMPLICIT_DEVIATION**-2

    def sweep(self, other: "Side", noise_precision: float, threads: int) -> Floats:
        """Sample everything on this side. Returns each row's Σ τ_u τ_i ε²."""
        means = self._features @ self.weights
        (offsets, others, ratings), draws = self._ratings, self._normal(self.rows)
        own = self.noise_precisions * np.float32(noise_precision)

        def sample(start: int, stop: int) -> Floats:
            theirs, rows = (other.rows, other.noise_precisions), slice(start, stop)
            mine = own[rows], means[rows], self.precisions, draws[rows], self.rows[rows]
            return sample_rows(offsets[start : stop + 1], others, ratings, *theirs, *mine)

        cuts = np.linspace(0, len(self.rows), SHARES * threads + 1).astype(int)
        with ThreadPoolExecutor(threads) as pool:
            squares = np.concatenate(list(pool.map(sample, cuts[:-1], cuts[1:])))
        self.noise_precisions = self._precision(self.sizes, noise_precision * squares, self._noise_prior, 1)
        self._sample_prior((self.rows - means)[self._rated])
        weighted: Floats = squares * self.noise_precisions
        return weighted

    def _sample_prior(self, errors: Floats) -> None:
        draws = self._normal(self.weights)
        sample_weights(
            *self._columns,
            self._bounds,
            self._weight_precisions,
            self.precisions,
            draws,
            errors,
            self.weights,
        )
        self.precisions = self._precision(len(errors), np.square(errors).sum(axis=0), 2, 0.1)
        for group, weights in enumerate(np.split(self.weights, self._bounds[1:-1])):
            self._weight_precisions[group] = self._precision(
                len(weights), np.square(weights).sum(axis=0), 2, 0.01
            )

    def _precision(
        self, count: Ints | int, squares: Floats, prior_count: float, prior_variance: float
    ) -> Floats:
        """A draw of 1 / variance, given a sum of squares and a prior worth `prior_count` observations."""
        draws = self._random.gamma((count + prior_count) / 2, 2 / (squares + prior_count * prior_variance))
        return np.asarray(draws, np.float32)

    def _normal(self, like: Floats) -> Floats:
        draws: Floats = self._random.standard_normal(like.shape, np.float32) * np.sqrt(1 - ALPHA**2)
        return draws


def _implicit(ratings: Any) -> Any:
    """Who rated what, whatever the rating: 1 / √n in each of a row's n places."""
    sizes = np.diff(ratings.indptr)
    values = np.repeat(np.maximum(sizes, 1).astype(np.float32) ** -0.5, sizes)
    return sp.csr_array((values, ratings.indices, ratings.indptr), shape=ratings.shape)
