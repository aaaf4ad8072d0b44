"""Small parts of the graph, to draw: what surrounds an item, and what joins it to a history.

Every edge is an attribute or a triple that is stored now.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from kgrec.bundle.item_facts import attribute_key, entity_key
from kgrec.data.catalogue import Catalogue
from kgrec.data.facts import MOST_PEERS, Arm
from kgrec.ranking.content import Content
from kgrec.rules.fields import FieldIndex
from kgrec.rules.syntax import quoted
from kgrec.schema.replies import Edge, Node, Subgraph

from .reasons import is_opaque, words_of

MOST_ATTRIBUTES = 30  # each costs a scan of its column
ITEMS_FOR_A_FACT, FACTS_FOR_AN_ITEM, FACTS_FOR_A_RELATION = 2, 2, 2


class Fact(NamedTuple):
    node: Node
    relation: str
    outgoing: bool
    rarity: float
    peers: list[int]  # rows of other items that have it

    @property
    def is_readable(self) -> bool:
        return self.node["kind"] != "entity" or not is_opaque(self.node["label"])


class Surroundings:
    def __init__(
        self, catalogue: Catalogue, content: Content, fields: FieldIndex, row: int, arms: Sequence[Arm]
    ) -> None:
        self._catalogue, self._content, self._fields = catalogue, content, fields
        self._row, self._arms, self._links = row, arms, content.links(row)

    def neighbourhood(self, limit: int) -> Subgraph:
        """Readable facts that lead somewhere, the rarest first, each with its most popular items."""
        facts = sorted(self._facts(None), key=lambda f: (not f.is_readable, not f.peers, -f.rarity))
        # A film has many actors, and they must not crowd out its director.
        turns: Counter[str] = Counter()
        rounds = []
        for fact in facts:
            rounds.append((not fact.is_readable, turns[fact.relation] // FACTS_FOR_A_RELATION, fact))
            turns[fact.relation] += 1
        chosen = [fact for *_, fact in sorted(rounds, key=lambda entry: entry[:2])[:limit]]
        return self._subgraph([(fact, self._by_popularity(fact.peers)[:ITEMS_FOR_A_FACT]) for fact in chosen])

    def paths(self, sources: list[int], limit: int) -> Subgraph:
        """A path's worth is its fact's IDF, over the root of its source's rank."""
        ranks = {source: rank for rank, source in enumerate(sources, 1)}
        found: list[tuple[float, Fact, int | None]] = []
        for fact in self._facts(sources):
            found += [(-fact.rarity / ranks[peer] ** 0.5, fact, peer) for peer in fact.peers]
            if fact.node["kind"] == "item" and self._catalogue.find(fact.node["id"]) in ranks:
                found.append((-np.inf, fact, None))  # a triple joins the two items themselves
        uses: Counter[str | int | None] = Counter()
        chosen: list[tuple[Fact, list[int]]] = []
        for _, fact, source in sorted(
            found, key=lambda path: (not path[1].is_readable, path[0], path[1].node["key"])
        ):
            if source is None or (
                uses[fact.node["key"]] < ITEMS_FOR_A_FACT and uses[source] < FACTS_FOR_AN_ITEM
            ):
                uses.update([fact.node["key"], source])
                chosen.append((fact, [] if source is None else [source]))
        return self._subgraph(chosen[:limit])

    def _facts(self, among: list[int] | None) -> Iterator[Fact]:
        content = self._content
        # A bucket of numbers is the model's own idea, and no stored fact.
        attributes = [
            link
            for link in self._links.values()
            if link.is_attribute and link.relation not in content.scheme.edges
        ]
        for link in attributes[:MOST_ATTRIBUTES]:
            key = attribute_key(link.relation, link.entity)
            rows = self._likely_to_have(link.relation, link.entity) if among is None else among
            peers = [row for row in rows if row != self._row and key in content.attribute_links(row)]
            name = f"attribute:{quoted(link.relation)}={link.entity}"
            node = Node(key=name, kind="attribute", id=link.entity, label=link.entity, hops=1)
            yield Fact(node, link.relation, True, link.rarity, peers)
        for arm in self._arms:
            if (row := self._catalogue.find(arm.entity)) is not None:
                node = self._item(row, hops=1)
            elif self._is_deleted(arm.entity):
                continue
            else:
                node = _node("entity", arm.entity, words_of(arm.entity), hops=1)
            trained = self._links.get(entity_key(arm.entity))
            peers = [row for row in map(self._catalogue.find, arm.peers) if row is not None]
            yield Fact(node, arm.relation, arm.outgoing, trained.rarity if trained else 1.0, peers)

    def _likely_to_have(self, name: str, value: str) -> list[int]:
        """The filter index ignores case, so these still need checking."""
        if len(value) > 1_000:  # prose, and perhaps longer than a filter may be
            return []
        mask = self._fields.matching(f"{quoted('attributes.' + name)} = {quoted(value)}")
        rows = np.flatnonzero(mask & self._catalogue.exists)
        return list(rows[np.argsort(-self._catalogue.popularity[rows], kind="stable")[:MOST_PEERS]].tolist())

    def _is_deleted(self, item_id: str) -> bool:
        (row,) = self._catalogue.rows([item_id])
        return bool(row >= 0 and (state := self._catalogue.states[row]) and state.deleted)

    def _by_popularity(self, rows: list[int]) -> list[int]:
        return sorted(rows, key=lambda row: (-self._catalogue.popularity[row], row))

    def _item(self, row: int, hops: int) -> Node:
        item_id = self._catalogue.ids[row]
        return _node("item", item_id, self._catalogue.title(row) or item_id, hops)

    def _subgraph(self, branches: list[tuple[Fact, list[int]]]) -> Subgraph:
        centre = self._item(self._row, hops=0)
        nodes = {node["key"]: node for node in (centre, *(fact.node for fact, _ in branches))}
        edges: list[Edge] = []
        for fact, rows in branches:
            for item in (centre, *(self._item(row, hops=2) for row in rows)):
                nodes.setdefault(item["key"], item)
                head, tail = (item, fact.node) if fact.outgoing else (fact.node, item)
                if (edge := Edge(head=head["key"], relation=fact.relation, tail=tail["key"])) not in edges:
                    edges.append(edge)
        return Subgraph(item_id=centre["id"], nodes=list(nodes.values()), edges=edges)


def _node(kind: Literal["item", "entity"], node_id: str, label: str, hops: int) -> Node:
    return Node(key=f"{kind}:{node_id}", kind=kind, id=node_id, label=label, hops=hops)
