"""Finds out whether the graph helps, and whether its facts are attached to the right items.

The graph is the triples and the items' attributes. Users' attributes always stay.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from kgrec.bundle.item_facts import trained_facts
from kgrec.data.feedback import Feedback
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Floats, Ints
from kgrec.training.kdgat.new_items import item_facts

from . import splits
from .intervals import mean_of
from .peers.item_weights import Histories, related_items
from .questions import Question, listable_ids
from .results import Agreement, GraphEffect, GraphStudy
from .test_set import TestSet, of_sampled_users, wanted

NEW_SHARE = 0.15
WITH, WITHOUT, SHUFFLED = "with the graph", "without it", "shuffled links"

# Trains under a name on a snapshot, and answers the questions.
Ask = Callable[[str, Snapshot, Mapping[str, Question]], Mapping[str, Any]]
PAIRS_PER_ITEM, MOST_PAIRS, FEWEST_PAIRS = 5, 50_000, 200
SHUFFLES = 20
LEAST_RATIO = 1.25  # with many pairs, even a trifle is beyond chance


def has_graph(snapshot: Snapshot) -> bool:
    return bool(snapshot.triples) or any(snapshot.item_attributes.values())


def study_graph(test_set: TestSet, ask: Ask, feedback: Feedback, most_users: int, seed: int) -> GraphStudy:
    """Some items lose their events, so each training is judged on known items and, apart, on new ones."""
    holdout = splits.of_items(test_set.known, seed, NEW_SHARE)
    known, new_items = holdout.visible, np.unique(holdout.hidden.events.items)
    old_items, has_history = np.unique(known.log.events.items), np.diff(known.log.offsets) > 0
    # Every variant's catalogue has the same items, whatever it says of them. Titles would stand in for it.
    blank: dict[str, dict[str, Any]] = {item_id: {} for item_id in listable_ids(known)}
    known = replace(known, item_attributes=blank | known.item_attributes, item_titles={})

    old, new = (
        TestSet(known, of_sampled_users(log.where(has_history[log.users]), most_users, seed), test_set.k)
        for log in (test_set.on(old_items).relevant, wanted(holdout.hidden, feedback))
    )
    questions = {"old": old.question("auto", old_items), "new": new.question("auto", new_items)}
    variants = {
        WITH: known,
        WITHOUT: replace(known, item_attributes=blank, triples=[]),
        SHUFFLED: with_shuffled_links(known, seed),
    }
    answers = {name: ask(name, variant, questions) for name, variant in variants.items()}
    # With no facts, new items would be listed by id, and ids often hint at age or popularity.
    new_lists = {name: answers[name]["new"] for name in variants} | {
        WITHOUT: new.random_lists(new_items, seed)
    }
    return GraphStudy(
        known_items=_effect(old, {name: answers[name]["old"] for name in variants}),
        new_items=_effect(new, new_lists),
        agreement=agreements(test_set.known, related_items(Histories(test_set.known, feedback)), seed),
    )


def with_shuffled_links(snapshot: Snapshot, seed: int) -> Snapshot:
    """Put each item in another's place in the graph. Items with no triples or no attributes stay so."""
    random, attributes = np.random.default_rng(seed), snapshot.item_attributes

    def shuffle(item_ids: Iterable[str]) -> dict[str, str]:
        ordered = sorted(item_ids)
        return {ordered[place]: ordered[row] for place, row in enumerate(random.permutation(len(ordered)))}

    ends = {end for head, _, tail in snapshot.triples for end in (head, tail)}
    moved, described = (
        shuffle(ends & set(listable_ids(snapshot))),
        shuffle(filter(attributes.get, attributes)),
    )
    return replace(
        snapshot,
        triples=[
            (moved.get(head, head), name, moved.get(tail, tail)) for head, name, tail in snapshot.triples
        ],
        item_attributes={item_id: attributes[described.get(item_id, item_id)] for item_id in attributes},
    )


def _effect(test_set: TestSet, lists: Mapping[str, Ints]) -> GraphEffect | None:
    if not len(test_set.users):
        return None
    ndcg: dict[str, Floats] = {name: test_set.metrics(listed)["ndcg"] for name, listed in lists.items()}
    return GraphEffect(
        users=len(test_set.users),
        ndcg={name: mean_of(values) for name, values in ndcg.items()},
        differences={name: mean_of(ndcg[WITH] - ndcg[name]) for name in (WITHOUT, SHUFFLED)},
    )


def agreements(known: Snapshot, related: sp.csr_array, seed: int) -> dict[str, Agreement]:
    """Return how far items that share users, as `related` has them, also share facts.

    Each source is judged alone, since good attributes would hide bad triples.
    """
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
    """Return the matrix [items, facts], weighted by IDF and with rows of length one."""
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
