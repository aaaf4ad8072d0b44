"""The encoder: dynamic attention and Bi-Interaction over the collaborative knowledge graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kgrec.schema.recipes.ranking import RankingRecipe
from kgrec.training.engine.plan import Plan
from kgrec.training.graph.adjacency import Adjacency
from kgrec.training.graph.attention import Scoring, attend
from kgrec.training.graph.collaborative import CollaborativeGraph, Users
from kgrec.training.graph.static_attention import StaticAttention
from kgrec.training.graph.transr import TransR

from .layers import Attention, BiInteraction, Readout, dropped, unit


@dataclass(frozen=True)
class Reach:
    """The edges that a pass reads: only items need the last layer, so only they have edges there."""

    inner: Adjacency | None
    last: Adjacency

    @classmethod
    def of(cls, graph: CollaborativeGraph, layers: int) -> "Reach":
        return cls(graph.edges(graph.node_count) if layers > 1 else None, graph.edges(graph.item_count))


class View(NamedTuple):
    """One copy of the graph, as the weight of each edge in a `Reach`."""

    inner: Tensor | None
    last: Tensor


class Nodes(NamedTuple):
    """What a pass over the graph leaves for encoding users."""

    scoring: Scoring
    values: list[Tensor]  # for each layer, [nodes, d] before it
    items: Tensor  # e*, [items, L·d]


class Encoder(nn.Module):
    def __init__(self, graph: CollaborativeGraph, recipe: RankingRecipe, plan: Plan) -> None:
        super().__init__()
        d, joined = plan.dimensions, plan.dimensions * recipe.layers
        self.dropout = plan.message_dropout
        self.temperature = plan.temperature if recipe.objective == "softmax" else None
        self.kg = TransR(graph.node_count, graph.relation_count, d, recipe.relation_dimensions)
        if recipe.objective == "softmax":
            nn.init.normal_(self.kg.node_emb.weight, std=0.1)
        self.item_bias = nn.Parameter(torch.zeros(graph.item_count))
        self.attention = Attention(d, recipe)
        self.static = StaticAttention(self.kg) if recipe.attention == "static" else None
        self.layers = nn.ModuleList(BiInteraction(d, recipe.slope) for _ in range(recipe.layers))
        # z = W⁽²⁾ ReLU(W⁽¹⁾ e*) (13), for the contrastive loss only
        head = nn.Sequential(nn.Linear(joined, d, bias=False), nn.ReLU(), nn.Linear(d, d, bias=False))
        self.projection = head if recipe.projection else nn.Identity()
        self.projected_width = d if recipe.projection else joined
        self.readout = Readout(joined, plan.readout_units) if plan.readout_units else None

    def embeddings(self) -> list[nn.Parameter]:
        return [self.kg.node_emb.weight, self.item_bias]

    def dense_parameters(self) -> Iterator[nn.Parameter]:
        others = *self.embeddings(), *self.readout_parameters()
        return (p for p in self.parameters() if all(p is not other for other in others))

    def readout_parameters(self) -> list[nn.Parameter]:
        return list(self.readout.parameters()) if self.readout else []

    def scoring(self) -> Scoring:
        """The same for every view, since views differ only in their edges."""
        if self.static:
            return self.static.flat()
        return self.attention(self.kg.node_emb.weight, self.kg.rel_emb.weight)

    def nodes(self, reach: Reach, view: View, scoring: Scoring, noise: torch.Generator | None) -> Nodes:
        values = [self.kg.node_emb.weight]
        for layer in self.layers[:-1]:
            assert reach.inner is not None and view.inner is not None
            heard = self._heard(reach.inner, view.inner, scoring, values[-1])
            values.append(dropped(layer(values[-1], heard), self.dropout, noise))
        count = reach.last.head_count
        heard = self._heard(
            reach.last, view.last, scoring._replace(head_part=scoring.head_part[:count]), values[-1]
        )
        last = dropped(self.layers[-1](values[-1][:count], heard), self.dropout, noise)
        return Nodes(scoring, values, _joined([*(value[:count] for value in values[1:]), last]))

    def users(self, nodes: Nodes, users: Users, weights: Tensor, noise: torch.Generator | None) -> Tensor:
        """e* (12) of each user, [B, L·d]."""
        scoring = nodes.scoring._replace(head_part=nodes.scoring.head_part.index_select(0, users.nodes))
        states = [nodes.values[0].index_select(0, users.nodes)]
        for layer, values in zip(self.layers, nodes.values, strict=True):
            heard = self._heard(users.edges, weights, scoring, values, users.nodes)
            states.append(dropped(layer(states[-1], heard), self.dropout, noise))
        return _joined(states[1:])

    def user_vectors(self, users: Tensor) -> Tensor:
        """A user's vector times an item's is the score: e*_u · e*_i (20), or cosine + T × the item's bias."""
        if self.temperature is None:
            return users
        return F.pad(unit(self.readout(users) if self.readout else users), (0, 1), value=1.0)

    def item_vectors(self, items: Tensor, rows: Tensor | None = None) -> Tensor:
        bias = self.item_bias if rows is None else self.item_bias.index_select(0, rows)
        items = items if rows is None else items.index_select(0, rows)
        if self.temperature is None:
            return items
        return torch.cat([unit(items), self.temperature * bias[:, None]], dim=1)

    def _heard(
        self, edges: Adjacency, weights: Tensor, scoring: Scoring, values: Tensor, heads: Tensor | None = None
    ) -> Tensor:
        return attend(edges, weights * self.static(edges, heads) if self.static else weights, scoring, values)


def _joined(layers: list[Tensor]) -> Tensor:
    return layers[0] if len(layers) == 1 else torch.cat(layers, dim=1)
