"""Fits the second stage, and keeps it only if it beats the plain blend on users that it did not see."""

from typing import NamedTuple

import numpy as np
import torch

from kgrec.kernels.arrays import Floats, Mask
from kgrec.ranking.ranker import Ranker
from kgrec.training.engine.holdout import is_surely_above
from kgrec.training.engine.run import Run

from .lists import Lists

FOLDS = 3
HIDDEN = 24
FEWEST_STEPS, MOST_STEPS, LISTS_PER_STEP, LEARNING_RATE = 200, 500, 128, 0.02
# Over the number of lists, so that with few users the weights stay near the plain blend.
LINEAR_DECAY, NETWORK_DECAY = 400.0, 10.0
FEWEST_LISTS = 150


class Choice(NamedTuple):
    name: str
    ranker: Ranker
    ndcg: Floats  # of each held-out user, by a ranker that did not train on them


def choose_ranker(
    lists: Lists, given: Choice, blend: Floats, learnable: Mask, is_penalty: Mask, run: Run
) -> Choice:
    """The best of a fitted blend and a network, if it surely beats the one given."""
    if lists.hits.any(axis=1).sum() < FEWEST_LISTS:
        return given
    best, folds = given, np.unique(lists.users, return_inverse=True)[1] % FOLDS
    for name, hidden in (("fitted blend", 0), ("learned ranker", HIDDEN)):
        rankers, ndcg = [], np.zeros(len(lists))
        for fold in range(FOLDS):
            run.report("Fitting the ranker", (bool(hidden) * FOLDS + fold) / (2 * FOLDS))
            fitted = _fit(lists[folds != fold], blend, learnable, hidden, run.seed + fold)
            rankers.append(fitted._replace(linear=fitted.linear - is_penalty))
            ndcg[folds == fold] = lists[folds == fold].ndcg(rankers[-1])
        if is_surely_above(ndcg, given.ndcg) and ndcg.mean() > best.ndcg.mean():
            best = Choice(name, _mean_of(rankers), ndcg)
    return best


def _fit(lists: Lists, blend: Floats, learnable: Mask, hidden: int, seed: int) -> Ranker:
    """A softmax over each list, on standardised features, starting from the blend."""
    lists = lists[lists.hits.any(axis=1)]
    listed, hits = lists.listed, lists.hits
    mean, deviation = lists.features[listed].mean(axis=0), lists.features[listed].std(axis=0)
    scale = np.where(learnable & (deviation > 1e-6), 1 / np.maximum(deviation, 1e-6), 0).astype(np.float32)
    features, prior = torch.from_numpy((lists.features - mean) * scale), torch.from_numpy(blend * deviation)
    padding = torch.from_numpy(np.where(listed, 0, -1e4).astype(np.float32))
    targets = torch.from_numpy(hits / np.sqrt(hits.sum(axis=1, keepdims=True))).float()
    targets /= targets.sum(dim=1).mean()

    noise = torch.Generator().manual_seed(seed)
    inner = (torch.randn(len(blend), hidden, generator=noise) * len(blend) ** -0.5).requires_grad_()
    linear, bias, outer, gain = (
        torch.zeros(size, requires_grad=True) for size in (len(blend), hidden, hidden, 1)
    )
    optimizer = torch.optim.Adam([bias, gain], fused=True)
    optimizer.add_param_group({"params": [linear], "weight_decay": LINEAR_DECAY / len(lists)})
    optimizer.add_param_group({"params": [inner, outer], "weight_decay": NETWORK_DECAY / len(lists)})
    steps = min(max(len(lists) // 10, FEWEST_STEPS), MOST_STEPS)
    for step in range(steps):
        for group in optimizer.param_groups:
            group["lr"] = LEARNING_RATE * (1 - step / steps)
        batch = torch.randint(len(lists), (LISTS_PER_STEP,), generator=noise)
        x = features[batch]
        scores = x @ (gain.exp() * prior + linear) + (x @ inner + bias).relu() @ outer + padding[batch]
        optimizer.zero_grad()
        (-(scores.log_softmax(dim=1) * targets[batch]).sum() / LISTS_PER_STEP).backward()
        optimizer.step()

    # The standardisation moves into the weights.
    w, w1, b, w2 = (t.detach().numpy() for t in (gain.exp() * prior + linear, inner, bias, outer))
    return Ranker.of(w * scale, w1 * scale[:, None], b - (mean * scale) @ w1, w2)


def _mean_of(rankers: list[Ranker]) -> Ranker:
    """One wider network whose score is the mean of theirs."""
    linear, inner, bias, outer = zip(*rankers, strict=True)
    return Ranker.of(
        np.mean(linear, axis=0), np.hstack(inner), np.hstack(bias), np.hstack(outer) / len(rankers)
    )
