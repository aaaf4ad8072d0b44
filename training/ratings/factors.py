"""Samples the factor model, and folds the samples into one linear model that serving can solve exactly."""

import numpy as np
import scipy.sparse as sp
import torch

from kgrec.data.history import Log
from kgrec.kernels.arrays import Array, Floats
from kgrec.rating.factors import NOISE_PRIOR
from kgrec.schema.recipes.ratings import RatingRecipe
from kgrec.training.engine.run import Run

from .data import RatingData
from .features import Features, indicators
from .gibbs import Side

ITEM_NOISE_PRIOR = 40.0
# Under so many ratings: the rank, which with the bias fills whole vector registers, and the sweeps.
PLANS = ((10_000, 7, 30), (300_000, 15, 120), (3_000_000, 31, 120), (np.inf, 31, 40))


class Chain:
    """One Markov chain. It runs on the training share of the ratings, then carries on with all of them."""

    def __init__(self, data: RatingData, features: Features, recipe: RatingRecipe, run: Run) -> None:
        _, rank, sweeps = next(plan for plan in PLANS if len(data.log.events) < plan[0])
        width, random = (recipe.factors or rank) + 1, np.random.default_rng(run.seed)
        self._data, self._run, self._sweeps = data, run, recipe.sweeps or sweeps
        self._traits, self._facts = indicators(features.traits, features.trait_count), features.facts
        self.users = Side(len(data.user_ids), width, NOISE_PRIOR, random)
        self.items = Side(len(data.item_ids), width, ITEM_NOISE_PRIOR, random)
        self.noise_precision = 1.5

    def sample(self, log: Log, stage: str, burn_in: float) -> dict[str, Array]:
        """Return the average of the sweeps after the first `burn_in` share of them."""
        run, sweeps = self._run, self._sweeps
        shape = log.user_count, len(self._data.item_ids)
        ratings = self._data.standard(log), log.events.items, log.offsets
        by_item = sp.csr_array(ratings, shape=shape).T.tocsr()
        by_user = by_item.T.tocsr()  # a copy in order: SciPy would otherwise sort the log's items in place
        self.users.observe(by_user, [self._traits])
        self.items.observe(by_item, self._facts)
        average, threads = SampleAverage(self), torch.get_num_threads()
        for sweep in range(sweeps):
            self.users.sweep(self.items, self.noise_precision, threads)
            squares = self.items.sweep(self.users, self.noise_precision, threads).sum(dtype=np.float64)
            # With a floor, or data without noise would drive the precision to infinity.
            self.noise_precision = (by_user.nnz + 2) / (float(squares) + 2 + 0.01 * by_user.nnz)
            if sweep >= burn_in * sweeps:
                average.add(self)
            noise = self._data.units.deviation / self.noise_precision**0.5
            run.plot(f"ratings/{stage} noise", sweep + 1, noise)
            run.report(f"Ratings: {stage}", (sweep + 1) / sweeps)
        return average.arrays()


class SampleAverage:
    """The mean and covariance of a user's ratings, averaged over samples.

    Samples differ by rotations, so their factors cannot be averaged. But with Q = [q ‖ 1] / √λ, each says
    that ratings have covariance Q Qᵀ and mean b + Q (√λ Wᵀx), and those can. The sum of the Q Qᵀ is kept at
    twice the rank by its leading eigenvectors; what is dropped counts as each item's noise.
    """

    def __init__(self, chain: Chain) -> None:
        item_count, width = chain.items.rows.shape
        self._rank, self._count = 2 * width, 0
        self._vectors = np.zeros((item_count, 0), np.float32)
        self._weights = np.zeros((len(chain.users.weights), 0), np.float32)
        self._biases, self._variances, self._noise = np.zeros((3, item_count))

    def add(self, chain: Chain) -> None:
        items, roots = chain.items.rows, np.sqrt(chain.users.precisions)
        vectors = np.column_stack([items[:, :-1], np.ones(len(items), np.float32)]) / roots
        self._count += 1
        self._biases += items[:, -1]
        self._variances += np.square(vectors).sum(axis=1)
        self._noise += 1 / (chain.noise_precision * chain.items.noise_precisions)
        vectors = np.hstack([self._vectors, vectors])
        weights = np.hstack([self._weights, chain.users.weights * roots])
        leading = np.linalg.eigh(vectors.T @ vectors)[1][:, -self._rank :]
        self._vectors, self._weights = vectors @ leading, weights @ leading

    def arrays(self) -> dict[str, Array]:
        vectors: Floats = self._vectors / self._count**0.5
        dropped = np.maximum(self._variances / self._count - np.square(vectors).sum(axis=1), 0)
        arrays = {
            "factor_biases": self._biases / self._count,
            "factor_vectors": vectors,
            "factor_noise": self._noise / self._count + dropped,
            "factor_weights": self._weights / self._count**0.5,
        }
        return {name: array.astype(np.float32) for name, array in arrays.items()}
