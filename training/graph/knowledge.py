"""The knowledge graph: a snapshot's triples and attributes, with every node and relation numbered."""

import json
from dataclasses import dataclass

import numpy as np

from kgrec.data.facts import FactScheme
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Ints, Mask

INTERACT = 0

# A named node (an item, or an entity of the triples), or (owner kind, attribute, value).
Node = str | tuple[str, str, str]


@dataclass(frozen=True)
class Knowledge:
    nodes: list[Node]  # the snapshot's items, in its order, then every other entity
    relations: list[str]  # Interact first
    triples: Ints  # [T, 3] head, relation, tail
    user_facts: Ints  # [F, 3] user row, relation, node
    user_scheme: FactScheme


def name_of(node: Node) -> str:
    """Return unique text for a node.

    Ids hold no control characters, so an attribute's value is never an id.
    """
    return node if isinstance(node, str) else "\x1f" + json.dumps(node)


def build_knowledge(snapshot: Snapshot, prune: bool) -> Knowledge:
    nodes: dict[Node, int] = {item_id: row for row, item_id in enumerate(snapshot.item_ids)}
    relations = {"": INTERACT}

    def node(key: Node) -> int:
        return nodes.setdefault(key, len(nodes))

    def relation(name: str) -> int:
        return relations.setdefault(name, len(relations))

    item_scheme = FactScheme.fit(snapshot.item_attributes.values())
    user_scheme = FactScheme.fit(snapshot.user_attributes.values())
    stated = [(node(head), relation(f"triple:{name}"), node(tail)) for head, name, tail in snapshot.triples]
    stated += [
        (node(item_id), relation(f"item:{name}"), node(("item", name, value)))
        for item_id, attributes in snapshot.item_attributes.items()
        for name, value in item_scheme.facts(attributes)
    ]
    of_users = [
        (row, relation(f"user:{name}"), node(("user", name, value)))
        for row, user_id in enumerate(snapshot.user_ids)
        for name, value in user_scheme.facts(snapshot.user_attributes.get(user_id, {}))
    ]
    triples, user_facts = (np.array(rows, np.int64).reshape(-1, 3) for rows in (stated, of_users))
    kept = np.ones(len(nodes), bool)
    if prune:
        triples = _once_per_pair(triples)
        degree = np.bincount(np.concatenate([*triples[:, ::2].T, user_facts[:, 2]]), minlength=len(nodes))
        kept[len(snapshot.item_ids) :] = degree[len(snapshot.item_ids) :] > 1  # a dead end joins nothing
    return _only(Knowledge(list(nodes), list(relations), triples, user_facts, user_scheme), kept)


def _once_per_pair(triples: Ints) -> Ints:
    """Every edge gets an inverse anyway, so a fact stated in both directions would count twice."""
    triples = triples[triples[:, 0] != triples[:, 2]]
    triples = triples[np.argsort(triples[:, 1], kind="stable")]  # so that the same spelling always wins
    low, high = np.sort(triples[:, ::2], axis=1).T
    return triples[np.unique(low << 32 | high, return_index=True)[1]]


def _only(graph: Knowledge, kept: Mask) -> Knowledge:
    """Drop the other nodes, their edges, and the relations that are then unused."""
    triples = graph.triples[kept[graph.triples[:, ::2]].all(axis=1)]
    user_facts = graph.user_facts[kept[graph.user_facts[:, 2]]]
    used = np.unique(np.concatenate([[INTERACT], triples[:, 1], user_facts[:, 1]]))
    renumbered = np.cumsum(kept) - 1
    triples[:, 0] = renumbered[triples[:, 0]]
    for rows in (triples, user_facts):
        rows[:, 1], rows[:, 2] = np.searchsorted(used, rows[:, 1]), renumbered[rows[:, 2]]
    return Knowledge(
        [node for node, keep in zip(graph.nodes, kept, strict=True) if keep],
        [graph.relations[relation] for relation in used],
        triples,
        user_facts,
        graph.user_scheme,
    )
