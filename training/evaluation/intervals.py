"""Bootstrap intervals over users. Values for the same users get the same resamples, so differences pair."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from kgrec.kernels.arrays import Array, Floats, Ints

RESAMPLES = 1_000
LEVEL = 0.95
FEWEST_USERS = 20  # with fewer, a percentile interval is far too narrow


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, draws: Floats) -> Self:
        """Take a figure on the users as they are, followed by the same on each resample."""
        if len(draws) == 1:
            return cls(float(draws[0]))
        return cls(float(draws[0]), *np.quantile(draws[1:], [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist())

    @property
    def is_positive(self) -> bool:
        return self.low is not None and self.low > 0

    @property
    def is_negative(self) -> bool:
        return self.high is not None and self.high < 0


def mean_of(per_user: Floats) -> Estimate:
    return Estimate.of(resampled_means(per_user))


def resampled_means(per_user: Array) -> Floats:
    """Return the mean, and then that of each resample."""
    return np.append(per_user.mean(), _shares(len(per_user)) @ per_user.astype(np.float32))


def means_by_user(users: Ints, values: Floats) -> Floats:
    """Return the mean of the values, and then that of each resample, which takes all of a user's or none."""
    _, rows = np.unique(users, return_inverse=True)
    return resampled_means(np.bincount(rows, values)) / resampled_means(np.bincount(rows))


@lru_cache(maxsize=1)
def _shares(users: int) -> Floats:
    """Return how often each user was drawn, over the number of draws, as [resamples, users]."""
    random = np.random.default_rng(0)
    shares = np.empty((RESAMPLES if users >= FEWEST_USERS else 0, users), np.float32)
    for row in shares:
        row[:] = np.bincount(random.integers(users, size=users), minlength=users) / users
    return shares
