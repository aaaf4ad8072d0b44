"""Orders a shortlist into a pool, and lets items that are newer than the training into it."""

import numpy as np

from kgrec.kernels.arrays import Floats, Ints
from kgrec.kernels.compiling import kernel
from kgrec.kernels.matmul import dot, dots
from kgrec.ranking.model import POOL
from kgrec.rules.scored import places_among_few

from .ranker import Ranker, scores_of
from .signals import Proposal, Shortlist, Tables, shortlist


@kernel()
def ranked(tables: Tables, ranker: Ranker, proposal: Proposal) -> tuple[Shortlist, Ints, Floats, Floats]:
    """Also rows and scores in order, and notes: each place's bar for a new item, then the user's vector."""
    found, query = shortlist(tables, proposal), proposal.dense.queries[0]
    unordered, products = scores_of(ranker, found.features), dots(tables.item_vectors, found.rows, query)
    count = len(found.rows)
    for at, penalty in enumerate(found.penalties):
        unordered[at] -= penalty
    rows, scores = np.empty(count, np.int32), np.empty(count, np.float32)
    for at, place in enumerate(places_among_few(unordered, found.rows)):
        rows[place], scores[place] = found.rows[at], unordered[at]
    notes = np.empty(count + len(query), np.float32)
    for at, place in enumerate(places_among_few(products, found.rows)):
        notes[place] = products[at]
    for j, number in enumerate(query):
        notes[count + j] = number
    return found, rows, scores, notes


@kernel()
def with_newcomers(
    rows: Ints, scores: Floats, notes: Floats, new: Ints, vectors: Floats, tie_order: Ints
) -> tuple[Ints, Floats]:
    """A new item takes the place that its estimated vector would earn among the pool's, and that score."""
    bars, query = notes[: len(rows)], notes[len(rows) :]
    entrants, ties, count = np.empty(len(new), np.int32), np.empty(len(new), np.int32), 0
    products = np.empty(len(new), np.float32)
    for at, row in enumerate(new):
        products[count] = dot(vectors[at], query)
        if products[count] > bars[-1]:
            entrants[count], ties[count], count = row, tie_order[row], count + 1
    order = np.empty(count, np.int32)
    for at, place in enumerate(places_among_few(products[:count], ties[:count])):
        order[place] = at
    count, taken = min(count, POOL), 0
    all_rows, all_scores = np.empty(len(rows) + count, np.int32), np.empty(len(rows) + count, np.float32)
    for place, bar in enumerate(bars):
        while taken < count and products[order[taken]] > bar:
            all_rows[place + taken], all_scores[place + taken] = entrants[order[taken]], scores[place]
            taken += 1
        all_rows[place + taken], all_scores[place + taken] = rows[place], scores[place]
    return all_rows, all_scores
