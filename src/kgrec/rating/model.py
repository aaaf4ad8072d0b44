"""A trained rating model, in its own rows. Validation and serving both predict through it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kgrec.bundle.format import Part
from kgrec.data.scale import Scale
from kgrec.kernels.arrays import Floats, Ragged, read_only, rows_of
from kgrec.kernels.compiling import kernel

from .blend import Signals, estimates
from .factors import Factors, Tastes
from .graph import Graph
from .neighbours import Neighbours
from .raters import Raters, ragged
from .sequence import Lstm
from .traits import Traits
from .units import Units

SPREAD_DAMPING = 5.0


class RatingModel:
    def __init__(self, part: Part) -> None:
        arrays, info = {name: read_only(array) for name, array in part.arrays.items()}, part.info
        self.arrays = arrays
        self.units = Units(Scale(*info["scale"]), info["mean"], info["deviation"])
        self.sequence = Lstm(arrays, info["window"])
        self.neighbours = Neighbours(arrays, info["neighbours"], info["similarity"], info["damping"])
        self.factors = Factors(arrays) if "factor_vectors" in arrays else None
        self._traits = Traits(info["trait_edges"], info["traits"], arrays["eras"])
        self._graph, self._bounds = Graph(arrays), self.units.bounds()

    def signals(self, raters: Raters, attributes: Sequence[Mapping[str, Any]], targets: Ragged) -> Signals:
        """For each user's targets. A user who has targets must have ratings."""
        if self.factors:
            traits = ragged(list(map(self._traits.of, attributes, raters.middles.tolist())))
            tastes = self.factors.tastes(raters, traits, targets)
            graph = self._graph.corrections(raters, tastes.residuals, targets)
        else:
            tastes, graph = _about_means(raters, targets), np.zeros(len(targets.rows))
        vectors = self.sequence.vectors(raters)
        return Signals(
            tastes.estimates,
            self.neighbours.deviations(raters, vectors, targets),
            self.sequence.estimates(raters, vectors, targets),
            graph,
            tastes.variances,
            *_statistics(raters, tastes.noise, targets, self.arrays["item_statistics"]),
        )

    def estimates(self, signals: Signals) -> Floats:
        """[2, pairs]: the rating and half its interval's width, in standard units."""
        return estimates(signals, self.arrays["blend_weights"], self.arrays["spread_weights"], self._bounds)


def _about_means(raters: Raters, targets: Ragged) -> Tastes:
    """What stands in for the factor model."""
    users = rows_of(raters.offsets)
    residuals = raters.ratings - raters.means[users]
    squares = np.bincount(users, residuals**2, len(raters.means))
    noise = (squares + SPREAD_DAMPING) / (np.diff(raters.offsets) + SPREAD_DAMPING)
    return Tastes(raters.means[rows_of(targets.offsets)], np.zeros(len(targets.rows)), residuals, noise)


@kernel()
def _statistics(raters: Raters, noise: Floats, targets: Ragged, of_items: Floats) -> tuple[Floats, ...]:
    """The mean, spread and number of each pair's user's ratings, then the same of its item's."""
    found = np.empty((6, len(targets.rows)))
    for user, mean in enumerate(raters.means):
        size = raters.offsets[user + 1] - raters.offsets[user]
        for at in range(targets.offsets[user], targets.offsets[user + 1]):
            found[0, at], found[1, at], found[2, at] = mean, np.sqrt(noise[user]), size
            for k in range(3):
                found[3 + k, at] = of_items[targets.rows[at], k]
    return found[0], found[1], found[2], found[3], found[4], found[5]
