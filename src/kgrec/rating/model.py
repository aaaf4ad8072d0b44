"""A trained rating model, in its own rows. Validation and serving both predict through it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints, read_only
from ..bundle.format import Part
from ..history import Events
from .blend import Signals, blended, half_widths
from .factors import Factors, Taste, Traits
from .graph import Graph
from .neighbours import Likeness, Neighbours
from .scale import Scale
from .sequence import Lstm

SPREAD_DAMPING = 5.0


class Units(NamedTuple):
    """Inside the model, ratings have mean 0 and deviation 1 whatever their scale."""

    scale: Scale
    mean: float
    deviation: float

    def standard(self, ratings: Floats) -> Floats:
        within = np.minimum(np.maximum(ratings, self.scale.low), self.scale.high)
        return ((within - self.mean) / self.deviation).astype(np.float32)

    def on_scale(self, standard: Floats) -> Floats:
        return np.minimum(np.maximum(standard * self.deviation + self.mean, self.scale.low), self.scale.high)


class Rater(NamedTuple):
    """One user's ratings of the model's items, in standard units and oldest first. Never empty."""

    items: Ints
    ratings: Floats
    traits: list[int]
    mean: float  # of all their ratings, including those of items that the model lacks
    vector: Floats
    likeness: Likeness


class RatingModel:
    def __init__(self, part: Part) -> None:
        arrays, info = {name: read_only(array) for name, array in part.arrays.items()}, part.info
        self.arrays = arrays
        self.units = Units(Scale(*info["scale"]), info["mean"], info["deviation"])
        self.sequence = Lstm(arrays, info["window"])
        self.neighbours = Neighbours(arrays, info["neighbours"], info["similarity"], info["damping"])
        self.factors = Factors(arrays) if "factor_vectors" in arrays else None
        self._traits = Traits(info["trait_edges"], info["traits"], arrays["eras"])
        self._graph = Graph(arrays)

    def rater(self, rated: Events, attributes: Mapping[str, Any], own_row: int, mean: float) -> Rater:
        items, ratings = rated.items.astype(np.int32), self.units.standard(rated.ratings)
        vector = self.sequence.vector(items, ratings)
        likeness = self.neighbours.likeness(items, vector - self.arrays["user_centre"], own_row)
        return Rater(items, ratings, self._traits.of(attributes, rated.timestamps), mean, vector, likeness)

    def signals(self, rater: Rater, targets: Ints) -> Floats:
        """[signals, targets], in the order of `Signals`."""
        items, ratings = rater.items, rater.ratings
        if self.factors:
            taste = self.factors.taste(items, ratings, rater.traits, targets)
            graph = self._graph.corrections(items, taste.residuals, targets)
        else:
            residuals, graph = ratings - rater.mean, np.zeros(len(targets))
            noise = (float(residuals @ residuals) + SPREAD_DAMPING) / (len(items) + SPREAD_DAMPING)
            taste = Taste(graph + rater.mean, graph, residuals, noise)
        rows = np.empty((len(Signals._fields), len(targets)))
        out = Signals(*rows)
        out.base[:], out.variance[:], out.graph[:] = taste.estimates, taste.variances, graph
        out.neighbours[:] = self.neighbours.deviations(rater.likeness, targets)
        out.sequence[:] = self.sequence.predict(ratings, rater.vector, targets)
        out.user_mean[:], out.user_spread[:], out.user_size[:] = rater.mean, taste.noise**0.5, len(items)
        out.item_mean[:], out.item_spread[:], out.item_size[:] = self.arrays["item_statistics"][targets].T
        return rows

    def estimates(self, signals: Signals) -> Floats:
        """[2, pairs]: the rating and half its interval's width, in standard units."""
        ratings = blended(signals, self.arrays["blend_weights"])
        ratings = np.clip(ratings, *self.units.standard(np.array(self.units.scale)))
        return np.stack([ratings, half_widths(signals, ratings, self.arrays["spread_weights"])])
