"""The collaborative knowledge graph: the knowledge graph plus (user, Interact, item) for each interaction."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kgrec.data.history import Log
from kgrec.kernels.arrays import Floats, Ints

from .adjacency import Adjacency
from .knowledge import INTERACT, Knowledge


@dataclass(frozen=True)
class Users:
    """Some users, and their edges to items and attribute values."""

    rows: Ints  # [B] in the snapshot
    nodes: Tensor  # [B] the node that each starts from
    edges: Adjacency
    interactions: Tensor  # positions of the Interact edges among them


class CollaborativeGraph:
    """Nodes are items, then entities, then users. Relation r has the inverse r + R.

    Without user embeddings all users are contracted into one node, the crowd, whose edges are
    weighted by how many users they stand for. A user's own edges are then only in `users`.
    """

    def __init__(
        self, knowledge: Knowledge, log: Log, item_count: int, user_embeddings: bool, device: torch.device
    ) -> None:
        self.knowledge, self.item_count, self.device = knowledge, item_count, device
        self.first_user = len(knowledge.nodes)
        self.user_count, self.user_embeddings = log.user_count, user_embeddings
        self.node_count = self.first_user + (log.user_count if user_embeddings else 1)
        self.relation_count = 2 * len(knowledge.relations)
        distinct = log.distinct()
        self.interactions = np.column_stack(
            [distinct.users, np.full(len(distinct.events), INTERACT, np.int32), distinct.events.items]
        )
        self._user_edges = np.concatenate([self.interactions, knowledge.user_facts.astype(np.int32)])

    def edges(self, head_count: int) -> Adjacency:
        """Return the edges, inverses included, of the first so many nodes."""
        triples, weights = self.triples_with_users()
        heads, relations, tails = np.concatenate([triples, triples[:, ::-1]]).T
        relations[len(triples) :] += len(self.knowledge.relations)
        wanted = heads < head_count
        columns = heads[wanted], relations[wanted], tails[wanted], np.tile(weights, 2)[wanted]
        return Adjacency.of(head_count, *columns).to(self.device)

    def triples_with_users(self) -> tuple[Ints, Floats]:
        """Return every triple as nodes, without inverses, and its weight."""
        users, relations, tails = self._user_edges.T
        if self.user_embeddings:
            weights = np.ones(len(users))
        else:
            # A tail has one relation to users: Interact for an item, and its attribute for a value.
            tails, first, counts = np.unique(tails, return_index=True, return_counts=True)
            users, relations, weights = np.zeros_like(tails), relations[first], counts.astype(np.float64)
        of_users = np.column_stack([users + self.first_user, relations, tails])
        triples = np.concatenate([self.knowledge.triples, of_users])
        return triples, np.concatenate([np.ones(len(self.knowledge.triples)), weights])

    def users(self, groups: list[Ints]) -> list[Users]:
        """Return the users of each group, with their edges. No row may be in two groups."""
        group_of, place = np.full((2, self.user_count), len(groups), np.int32)
        for number, rows in enumerate(groups):
            group_of[rows], place[rows] = number, np.arange(len(rows))
        edge_groups = group_of[self._user_edges[:, 0]]
        order = np.argsort(edge_groups, kind="stable")
        pieces = np.split(order, np.searchsorted(edge_groups[order], np.arange(len(groups)), side="right"))
        built = []
        for rows, piece in zip(groups, pieces, strict=False):
            users, relations, tails = self._user_edges[piece].T
            edges = Adjacency.of(len(rows), place[users], relations, tails, np.ones(len(piece)))
            nodes = torch.from_numpy(self.first_user + rows.astype(np.int64) * self.user_embeddings)
            interactions = (edges.relations == INTERACT).nonzero()[:, 0]
            built.append(
                Users(rows, nodes.to(self.device), edges.to(self.device), interactions.to(self.device))
            )
        return built
