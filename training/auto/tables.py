"""Everything that the default model's signals read, computed from one set of events."""

import numpy as np
import scipy.sparse as sp
import torch

from kgrec.bundle.data import recent_popularity
from kgrec.data.feedback import Feedback
from kgrec.data.history import Log, Profile
from kgrec.data.scale import Scale
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Array, Floats, Ints, damped_means, offsets_of, rows_of
from kgrec.ranking.auto.opinions import Opinions, opinions_of
from kgrec.ranking.encoder import UserEncoder

from . import matrices

LEANING_SHRINK = 5  # users
RARE = 0.1  # users
PERIODS, TREND_SHRINK = 10, 3  # the second in events


def signal_tables(
    snapshot: Snapshot,
    encoder: UserEncoder,
    feedback: Feedback,
    scale: Scale | None,
    by_time: bool,
    device: torch.device,
) -> dict[str, Array]:
    log, count = snapshot.log, len(snapshot.item_ids)
    each = [opinions_of(log.of(user), feedback, scale) for user in range(log.user_count)]
    offsets = offsets_of([len(one.items) for one in each])
    every = Opinions(*map(np.concatenate, zip(*each, strict=True)))
    stacked = sp.vstack(
        [
            matrices.ease(offsets, every.items, count, device),
            matrices.neighbours(offsets, every.items, np.where(every.weights < 0, -1.0, 1.0), count),
            matrices.transitions(offsets, every.items, count) if by_time else sp.csr_array((count, count)),
        ],
        format="csr",
    )
    return {
        **_csr_arrays("", stacked),
        "item_statistics": _item_statistics(offsets, every, count),
        **_trends(log, count),
        "item_mean": encoder.item_vectors.mean(axis=0),
        "item_covariance": np.cov(encoder.item_vectors.T, bias=True).astype(np.float32),
    }


def serving_tables(snapshot: Snapshot, encoder: UserEncoder) -> dict[str, Array]:
    """What is ordered together, and how users with each attribute value differ from the mean user."""
    count, active = len(snapshot.item_ids), np.diff(snapshot.log.offsets) > 0
    users = encoder.user_vectors[active] / (encoder.temperature or 1)  # times an item's vector, a logit
    users -= (mean := users.mean(axis=0))
    facts = [
        encoder.person(Profile(snapshot.log.events, snapshot.user_attributes.get(user_id, {}))).facts - count
        for user_id, is_active in zip(snapshot.user_ids, active.tolist(), strict=True)
        if is_active
    ]
    columns = np.concatenate(facts)
    shape = len(facts), encoder.fact_count
    having = sp.csr_array(
        (np.ones(len(columns), np.float32), columns, offsets_of(list(map(len, facts)))), shape
    )
    leanings = having.T @ users / (having.sum(axis=0) + LEANING_SHRINK)[:, None]
    return {
        **_csr_arrays("together_", matrices.together(snapshot.orders, snapshot.log.events.items, count)),
        "user_mean": mean,
        "fact_leanings": leanings.astype(np.float32),
        "recent_popularity": np.log(recent_popularity(snapshot.log, count) + RARE).astype(np.float32),
    }


def _item_statistics(offsets: Ints, every: Opinions, count: int) -> Floats:
    """Each item's log users, its mean rating, and how late in a history it tends to come, in two ways."""
    owners, rated = rows_of(offsets), ~np.isnan(every.places)
    positions = np.arange(len(owners)) - offsets[owners]

    def above_the_usual(items: Ints, values: Floats) -> Floats:
        return damped_means(items, values - (values.mean() if len(values) else 0), count, 5)

    columns = [
        np.log1p(np.bincount(every.items, minlength=count)),
        above_the_usual(every.items[rated], every.places[rated]),
        above_the_usual(every.items, np.log1p(positions)),
        above_the_usual(every.items, (positions + 0.5) / np.diff(offsets)[owners]),
    ]
    return np.stack(columns, axis=1).astype(np.float32)


def _trends(log: Log, count: int) -> dict[str, Array]:
    """The log in periods with equally many events, and ln(an item's events in each / its usual number)."""
    dated = log.events[np.isfinite(log.events.timestamps)]
    starts = np.quantile(dated.timestamps, np.arange(1, PERIODS) / PERIODS) if dated else np.empty(0)
    events = np.zeros((len(starts) + 1, count), np.float32)
    np.add.at(events, (starts.searchsorted(dated.timestamps), dated.items), 1)
    usual = events.sum(axis=1, keepdims=True) * events.sum(axis=0) / max(len(dated), 1)
    return {"period_starts": starts, "item_trends": np.log((events + TREND_SHRINK) / (usual + TREND_SHRINK))}


def _csr_arrays(prefix: str, matrix: sp.csr_array) -> dict[str, Array]:
    return {
        f"{prefix}offsets": matrix.indptr.astype(np.int64),
        f"{prefix}columns": matrix.indices.astype(np.int32),
        f"{prefix}values": matrix.data.astype(np.float32),
    }
