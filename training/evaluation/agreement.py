"""Whether facts are attached to the right items: if so, items that share users also share facts."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from kgrec.bundle.item_facts import trained_facts
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Ints
from kgrec.training.kdgat.new_items import item_facts

from .results import Agreement

PAIRS_PER_ITEM, MOST_PAIRS, FEWEST_PAIRS = 5, 50_000, 200
SHUFFLES = 20
LEAST_RATIO = 1.25  # with many pairs, even a trifle is beyond chance


def agreements(known: Snapshot, related: sp.csr_array, seed: int) -> dict[str, Agreement]:
    """Of each source alone, since good attributes would hide bad triples. `related` is by shared users."""
    known, items = replace(known, item_titles={}), set(known.item_ids)
    # An item counts as a fact of itself, so that two items with a triple between them share one.
    selves = [
        (end, "", end) for head, _, tail in known.triples if {head, tail} <= items for end in (head, tail)
    ]
    sources = {
        "triples": replace(known, item_attributes={}, triples=known.triples + selves),
        "attributes": replace(known, triples=[]),
    }
    found = {name: _agreement(_directions(source), related, seed) for name, source in sources.items()}
    return {name: agreement for name, agreement in found.items() if agreement}


def _directions(source: Snapshot) -> sp.csr_array:
    """[items, facts], by IDF and at unit length."""
    offsets, facts, idf = trained_facts(item_facts(source))
    weights = idf[facts] * (np.bincount(facts)[facts] > 1)
    matrix = sp.csr_array((weights, facts, offsets), (len(offsets) - 1, len(idf)))[: len(source.item_ids)]
    return (matrix / np.sqrt(matrix.power(2).sum(axis=1)).clip(min=1e-12)[:, None]).tocsr()


def _agreement(directions: sp.csr_array, related: sp.csr_array, seed: int) -> Agreement | None:
    linked = np.flatnonzero(directions.sum(axis=1))
    pairs = sp.triu(related[linked][:, linked], format="coo")
    strongest = np.argsort(-pairs.data)[: min(PAIRS_PER_ITEM * len(linked), MOST_PAIRS)]
    if len(strongest) < FEWEST_PAIRS:
        return None

    def likeness(items: Ints) -> float:
        left, right = directions[items[pairs.row[strongest]]], directions[items[pairs.col[strongest]]]
        return float((left * right).sum())

    random = np.random.default_rng(seed)
    real, shuffled = likeness(linked), [likeness(random.permutation(linked)) for _ in range(SHUFFLES)]
    # One more alike pair on each side keeps the ratio finite where chance gives none.
    ratio = (real + 1) / (float(np.mean(shuffled)) + 1)
    return Agreement(len(linked), ratio, fits=real > max(shuffled) and ratio >= LEAST_RATIO)
