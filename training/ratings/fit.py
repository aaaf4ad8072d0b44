"""Trains the rating model, from a snapshot to its part of a bundle."""

import numpy as np
import torch

from kgrec.bundle.format import IndexSpec, Part
from kgrec.bundle.texts import pack
from kgrec.data.snapshot import Snapshot
from kgrec.rating.model import RatingModel
from kgrec.schema.recipes.ratings import RatingRecipe
from kgrec.training.engine.run import Fitted, Run, Skipped

from .data import held_out, rating_data
from .factors import Chain
from .features import side_features
from .lstm import fit_lstm
from .raters import with_raters
from .triples import chosen_attributes, embed
from .validation import calibrate, held_out_inputs


def fit_ratings(
    snapshot: Snapshot, recipe: RatingRecipe, run: Run, declared_scale: tuple[float, float] | None
) -> Fitted:
    data = rating_data(snapshot, declared_scale)
    names = chosen_attributes(data.item_attributes, recipe.attributes)
    is_hidden = held_out(data.log, np.random.default_rng(run.seed))
    if not is_hidden.any():
        raise Skipped("too few users have rated more than one item")
    known, hidden = data.log.where(~is_hidden), data.log.where(is_hidden)

    torch.manual_seed(run.seed)
    encoded = embed(data, known, names, recipe, run)
    features = side_features(data, snapshot.triples)
    arrays = fit_lstm(data, known, encoded, recipe, run) | features.arrays
    arrays |= pack("user_ids", data.user_ids) | pack("item_ids", data.item_ids)
    served = recipe.model_dump(include={"window", "neighbours", "similarity", "damping"})
    info = {**data.units._asdict(), **served, **features.info, "attributes": names}

    chain = None if recipe.factors == 0 else Chain(data, features, recipe, run)
    if chain:
        arrays |= chain.sample(known, "factors", burn_in=1 / 3)
    trial = with_raters(Part(arrays, info), data, known, features.traits, run)
    inputs = held_out_inputs(RatingModel(trial), data, known, hidden, run)
    calibration = calibrate(inputs, data.standard(hidden), data.units, blend=chain is not None)

    # The held-out ratings go back in. The LSTM's weights stay, but it reads them for the user vectors.
    arrays |= calibration.arrays
    if chain:
        arrays |= chain.sample(data.log, "refit", burn_in=1 / 10)
    indexes = {"users": IndexSpec("user_vectors")}
    part = with_raters(Part(arrays, info, indexes), data, data.log, features.traits, run)
    return Fitted(part, {**calibration.metrics, "triple_loss": encoded.loss})
