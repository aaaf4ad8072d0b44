"""A trained rating model, in its own rows. Validation and serving both predict through it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kgrec.bundle.format import Part
from kgrec.data.scale import Scale
from kgrec.kernels.arrays import Floats, Ragged, read_only, rows_of
from kgrec.kernels.compiling import kernel

from .blend import BlendInputs, estimates
from .factors import FactorEstimates, Factors
from .graph import GraphCorrection
from .neighbours import Neighbours
from .raters import Raters, Traits, Units, ragged
from .sequence import Lstm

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
        self._graph, self._bounds = GraphCorrection(arrays), self.units.bounds()

    def blend_inputs(
        self, raters: Raters, attributes: Sequence[Mapping[str, Any]], targets: Ragged
    ) -> BlendInputs:
        """Return what each part says of each user's targets. A user who has targets must have ratings."""
        if self.factors:
            traits = ragged(list(map(self._traits.of, attributes, raters.median_times.tolist())))
            factors = self.factors.estimates(raters, traits, targets)
            graph = self._graph.corrections(raters, factors.residuals, targets)
        else:
            factors, graph = _about_means(raters, targets), np.zeros(len(targets.rows))
        vectors = self.sequence.vectors(raters)
        return BlendInputs(
            factors.estimates,
            self.neighbours.deviations(raters, vectors, targets),
            self.sequence.estimates(raters, vectors, targets),
            graph,
            factors.variances,
            *_statistics(raters, factors.noise, targets, self.arrays["item_statistics"]),
        )

    def estimates(self, inputs: BlendInputs) -> Floats:
        """Return each rating and half its interval's width, as [2, pairs] in standard units."""
        return estimates(inputs, self.arrays["blend_weights"], self.arrays["spread_weights"], self._bounds)


def _about_means(raters: Raters, targets: Ragged) -> FactorEstimates:
    """Return the users' means, which stand in where there is no factor model."""
    users = rows_of(raters.offsets)
    residuals = raters.ratings - raters.means[users]
    squares = np.bincount(users, residuals**2, len(raters.means))
    noise = (squares + SPREAD_DAMPING) / (np.diff(raters.offsets) + SPREAD_DAMPING)
    return FactorEstimates(
        raters.means[rows_of(targets.offsets)], np.zeros(len(targets.rows)), residuals, noise
    )


@kernel()
def _statistics(raters: Raters, noise: Floats, targets: Ragged, of_items: Floats) -> tuple[Floats, ...]:
    """Return the mean, spread and number of each pair's user's ratings, then the same of its item's."""
    found = np.empty((6, len(targets.rows)))
    for user, mean in enumerate(raters.means):
        size = raters.offsets[user + 1] - raters.offsets[user]
        for at in range(targets.offsets[user], targets.offsets[user + 1]):
            found[0, at], found[1, at], found[2, at] = mean, np.sqrt(noise[user]), size
            for k in range(3):
                found[3 + k, at] = of_items[targets.rows[at], k]
    return found[0], found[1], found[2], found[3], found[4], found[5]
