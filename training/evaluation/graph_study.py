"""Does the graph help? The graph is the triples and the items' attributes; users' attributes always stay."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from kgrec.data.feedback import Feedback
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Floats, Ints

from . import splits
from .agreement import agreements
from .intervals import mean_of
from .questions import Question, listable_ids
from .results import GraphEffect, GraphStudy
from .rivals.knn import related_items
from .rivals.lists import Histories
from .test_set import TestSet, of_sampled_users, wanted

NEW_SHARE = 0.15
WITH, WITHOUT, SHUFFLED = "with the graph", "without it", "shuffled links"

# Trains under a name on a snapshot, and answers the questions.
Ask = Callable[[str, Snapshot, Mapping[str, Question]], Mapping[str, Any]]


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
    new_lists = {name: answers[name]["new"] for name in variants} | {WITHOUT: new.guesses(new_items, seed)}
    return GraphStudy(
        known_items=_effect(old, {name: answers[name]["old"] for name in variants}),
        new_items=_effect(new, new_lists),
        agreement=agreements(test_set.known, related_items(Histories(test_set.known, feedback)), seed),
    )


def with_shuffled_links(snapshot: Snapshot, seed: int) -> Snapshot:
    """The same graph, with each item in another's place. Items with no triples or no attributes stay so."""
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
    ndcg: dict[str, Floats] = {name: test_set.marks(listed)["ndcg"] for name, listed in lists.items()}
    return GraphEffect(
        users=len(test_set.users),
        ndcg={name: mean_of(values) for name, values in ndcg.items()},
        differences={name: mean_of(ndcg[WITH] - ndcg[name]) for name in (WITHOUT, SHUFFLED)},
    )
