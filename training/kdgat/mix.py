"""Fits how a new item's product and its likeness mix, on items that are treated as new for the purpose."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp

from kgrec.bundle.format import Part
from kgrec.bundle.item_facts import ATTRIBUTE, trained_facts
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Floats, Mask, Ragged
from kgrec.ranking.kdgat.encoder import UserEncoder
from kgrec.ranking.kdgat.estimates import Estimator
from kgrec.training.engine.holdout import CUT, is_surely_above, ndcg

from .new_items import content_part

HELD_OUT_SHARE, MOST_ITEMS, MOST_USERS, FEWEST_USERS = 0.15, 1_000, 2_000, 50
RATIOS = (0.125, 0.25, 0.5, 1, 2, 4, 8)  # of the likeness to the product, each in its own deviations


def with_mix(content: Part, facts: Part, kdgat: Part, snapshot: Snapshot, seed: int) -> Part:
    """Return the content part, with the likeness mixed in if that surely helps."""
    (offsets, columns, _), random = trained_facts(facts), np.random.default_rng(seed)
    described = np.flatnonzero(np.diff(offsets)[: len(snapshot.item_ids)])
    new = random.permutation(described)[: min(round(HELD_OUT_SHARE * len(described)), MOST_ITEMS)]
    places = np.full(len(snapshot.item_ids), -1)
    places[new] = np.arange(len(new))
    log = snapshot.log
    held_out = np.bincount(log.users, places[log.events.items] >= 0, log.user_count)
    users = random.permutation(np.flatnonzero((held_out > 0) & (held_out < np.diff(log.offsets))))[
        :MOST_USERS
    ]
    if len(users) < FEWEST_USERS or len(new) < 2 * CUT:
        return content

    encoder = UserEncoder(kdgat)
    estimator = Estimator(content_part(facts, kdgat, snapshot.users_per_item() * (places < 0)), encoder)
    spans = [slice(offsets[item], offsets[item + 1]) for item in new.tolist()]
    vectors = np.array([estimator.vector(columns[span].tolist()) for span in spans])
    words = Ragged.of_arrays([columns[span][facts.arrays["relations"][span] == ATTRIBUTE] for span in spans])
    products, likeness, hits = np.zeros((3, len(users), len(new)), np.float32)
    for at, user in enumerate(users.tolist()):
        items, user_id = log.of(user).items, snapshot.user_ids[user]
        known, node = (
            items[places[items] < 0],
            encoder.node(user_id, snapshot.user_attributes.get(user_id, {})),
        )
        distinct = np.unique(known)
        products[at] = vectors @ encoder.encode(node, distinct, np.ones(len(distinct), np.float32))
        likeness[at] = estimator.likeness(known, words)
        hits[at, places[items][places[items] >= 0]] = 1
    mix = _fitted(products, likeness, hits > 0, encoder.temperature or 1)
    return replace(content, info={**content.info, "mix": mix}) if mix else content


def _fitted(products: Floats, likeness: Floats, hits: Mask, temperature: float) -> tuple[float, ...] | None:
    """The ratio is the one that ranks best. The scale makes estimates log odds, as trained products are."""

    def ndcg_of(scores: Floats) -> Floats:
        return ndcg(np.take_along_axis(hits, np.argsort(-scores, axis=1)[:, :CUT], axis=1), hits.sum(axis=1))

    unit = products.std(axis=1).mean() / (likeness.std(axis=1).mean() + 1e-9)
    tried = {ratio * unit: ndcg_of(products + ratio * unit * likeness) for ratio in RATIOS}
    weight = max(tried, key=lambda weight: tried[weight].mean())
    if not is_surely_above(tried[weight], ndcg_of(products)):
        return None
    logits = (products + weight * likeness) / temperature
    (scale,) = minimize(lambda s: -log_softmax(s * logits, axis=1)[hits].mean(), [0.5], bounds=[(0.01, 1)]).x
    # Together, new items keep the share of a user's interest that their vectors alone would give them.
    constant = (
        temperature * (logsumexp(products / temperature, axis=1) - logsumexp(scale * logits, axis=1)).mean()
    )
    return float(scale), float(scale * weight), float(constant)
