"""Trains the rating model, from a snapshot to its part of a bundle."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
import torch

from kgrec.arrays import Array
from kgrec.bundle.format import IndexSpec, Part
from kgrec.bundle.texts import pack
from kgrec.rating.factors import Traits
from kgrec.rating.model import RatingModel
from kgrec.recipes.ratings import RatingRecipe
from kgrec.snapshot import Snapshot

from ..run import Fitted, Run, Skipped
from . import features
from .data import held_out, rating_data
from .factors import Chain
from .lstm import fit_lstm
from .raters import with_raters
from .triples import chosen_attributes, embed
from .validation import calibrate, held_out_signals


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
    arrays: dict[str, Array] = fit_lstm(data, known, encoded, recipe, run)

    edges, common, eras = features.user_traits(data)
    traits = Traits(edges, common, eras)
    user_traits = [
        traits.of(found, data.log.of(user).timestamps) for user, found in enumerate(data.user_attributes)
    ]
    facts = features.item_facts(data, snapshot.triples)
    graph = features.unit_length(sp.hstack(facts, format="csr"))
    arrays |= {
        **pack("user_ids", data.user_ids),
        **pack("item_ids", data.item_ids),
        "eras": eras,
        "fact_offsets": graph.indptr.astype(np.int64),
        "facts": graph.indices.astype(np.uint32),
        "fact_weights": graph.data,
    }
    info = {
        **data.units._asdict(),
        **recipe.model_dump(include={"window", "neighbours", "similarity", "damping"}),
        "attributes": names,
        "trait_edges": edges,
        "traits": common,
    }
    size = len(data.log.events)
    rank = (
        (7 if size < 10_000 else 15 if size < 300_000 else 31) if recipe.factors is None else recipe.factors
    )
    sweeps = recipe.sweeps or (30 if size < 10_000 else 120 if size < 3_000_000 else 40)
    chain = (
        Chain(data, features.indicators(user_traits, len(traits)), facts, rank, run.seed) if rank else None
    )

    if chain:
        arrays |= chain.run(known, sweeps // 3, sweeps, "factors", run)
    trial = with_raters(Part(arrays, info), data, known, user_traits, run)
    signals = held_out_signals(RatingModel(trial), data, known, hidden, run)
    calibration = calibrate(signals, data.standard(hidden), data, blend=chain is not None)
    if chain:
        arrays |= chain.run(data.log, sweeps // 10, sweeps, "refit", run)
    part = with_raters(Part(arrays | dict(calibration.arrays), info), data, data.log, user_traits, run)
    metrics = {**calibration.metrics, "triple_loss": encoded.loss}
    return Fitted(replace(part, indexes={"users": IndexSpec("user_vectors")}), metrics)
