"""Embeds each rating as triples from user to item: one by its value, and one by each attribute.

The three translation models build on PyG's `KGEModel`. Each scores a triple by −distance.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import kge

from kgrec.data.facts import FactScheme
from kgrec.data.history import Log
from kgrec.errors import InvalidInput
from kgrec.kernels.arrays import Floats, Ints
from kgrec.rating.sequence import nearest_levels
from kgrec.schema.recipes.ratings import RatingRecipe
from kgrec.training.engine.run import Run
from kgrec.training.graph import transr

from .data import RatingData
from .descent import descend

PUBLISHED_ATTRIBUTES = (("genres", "genre"), ("director", "directors"))
MOST_LEVELS = 11
BATCH = 2048
MARGIN = 1.0


class TransH(kge.KGEModel):  # type: ignore[misc]
    """Wang et al., 2014: x⊥ = x − (w_rᵀx) w_r with ‖w_r‖ = 1, and the distance is ‖h⊥ + d_r − t⊥‖²."""

    def __init__(self, num_nodes: int, num_relations: int, hidden_channels: int) -> None:
        super().__init__(num_nodes, num_relations, hidden_channels)
        self.normals = nn.Embedding(num_relations, hidden_channels)
        for weight in (self.node_emb.weight, self.rel_emb.weight):
            nn.init.normal_(weight, std=0.1)

    def on_hyperplane(self, vectors: Tensor, relations: Tensor) -> Tensor:
        normal = F.normalize(self.normals(relations), dim=-1)
        return vectors - (normal * vectors).sum(dim=-1, keepdim=True) * normal

    def forward(self, head_index: Tensor, rel_type: Tensor, tail_index: Tensor) -> Tensor:
        apart = self.on_hyperplane(self.node_emb(head_index) - self.node_emb(tail_index), rel_type)
        distance: Tensor = (apart + self.rel_emb(rel_type)).square().sum(dim=-1)
        return -distance

    def implied_head(self, relations: Tensor, tails: Tensor) -> Tensor:
        """Return t⊥ − d_r: where a triple places its head. It encodes the triple without knowing the user."""
        head: Tensor = self.on_hyperplane(self.node_emb(tails), relations) - self.rel_emb(relations)
        return head


class TransE(kge.TransE):  # type: ignore[misc]
    """Bordes et al., 2013: ‖h + d_r − t‖ for unit h and t."""

    def __init__(self, num_nodes: int, num_relations: int, hidden_channels: int) -> None:
        super().__init__(num_nodes, num_relations, hidden_channels, p_norm=2.0)

    def implied_head(self, relations: Tensor, tails: Tensor) -> Tensor:
        head: Tensor = F.normalize(self.node_emb(tails), dim=-1) - self.rel_emb(relations)
        return head


class TransR(transr.TransR):
    def implied_head(self, relations: Tensor, tails: Tensor) -> Tensor:
        projected = torch.bmm(self.node_emb(tails)[:, None], self.projections[relations])[:, 0]
        head: Tensor = projected - self.rel_emb(relations)
        return head


Translation = TransH | TransE | TransR
TRANSLATIONS: dict[str, type[Translation]] = {"transh": TransH, "transe": TransE, "transr": TransR}


class TripleInputs(NamedTuple):
    """The LSTM's inputs. A rating's triples are rating_inputs[item, level] ‖ attribute_inputs[item]."""

    levels: Floats  # the rating values that are relations, in standard units
    rating_inputs: Tensor  # [items, levels, D]
    attribute_inputs: Tensor  # [items, attributes × D]
    loss: float


def chosen_attributes(catalogue: Sequence[dict[str, Any]], asked: Sequence[str] | None) -> list[str]:
    """Return genres and director where they exist, and in their place the attributes that most items have."""
    counts = Counter(name for attributes in catalogue for name in attributes)
    if asked is not None:
        if missing := [name for name in asked if name not in counts]:
            raise InvalidInput(f"ratings.attributes: no item has the attribute {missing[0]!r}.")
        return list(asked)
    published = [name for names in PUBLISHED_ATTRIBUTES for name in counts if name.casefold() in names]
    return list(dict.fromkeys([*published, *(name for name, _ in counts.most_common())]))[:2]


def attribute_relations(catalogue: Sequence[dict[str, Any]], names: Sequence[str]) -> Ints:
    """Return the relations [items, attributes], numbered from 0.

    An item's whole set of values is one relation.
    """
    scheme = FactScheme.fit(catalogue)
    codes: dict[tuple[str, frozenset[object]], int] = {}
    relations = [
        codes.setdefault((name, frozenset(scheme.facts({name: attributes.get(name)}))), len(codes))
        for attributes in catalogue
        for name in names
    ]
    return np.array(relations, np.int64).reshape(len(catalogue), len(names))


def rating_levels(ratings: Floats) -> Floats:
    """Return the distinct values, or evenly spaced ones for a finer scale."""
    distinct = np.unique(ratings)
    if len(distinct) <= MOST_LEVELS:
        return distinct
    return np.linspace(distinct[0], distinct[-1], MOST_LEVELS, dtype=np.float32)


def embed(data: RatingData, log: Log, names: Sequence[str], recipe: RatingRecipe, run: Run) -> TripleInputs:
    """L = mean max(0, margin + distance(u, r, i) − distance(u, r, i')), with i' a random item."""
    levels, item_count = rating_levels(data.standard(data.log)), len(data.item_ids)
    by_attribute = attribute_relations(data.item_attributes, names) + len(levels)
    relation_count = int(by_attribute.max(initial=len(levels))) + 1
    # Items are the first nodes, and users follow.
    model = TRANSLATIONS[recipe.embedding](item_count + log.user_count, relation_count, recipe.dimensions)
    model.to(run.device)
    columns = log.users + item_count, log.events.items, nearest_levels(levels, data.standard(log))
    rows = torch.as_tensor(np.stack(columns, axis=1, dtype=np.int32), device=run.device)
    item_relations = torch.as_tensor(by_attribute, device=run.device)
    batch = min(BATCH, len(rows) // 4 + 1)

    def loss() -> Tensor:
        users, items, level = rows[torch.randint(len(rows), (batch,), device=run.device)].long().unbind(1)
        relations = torch.cat([level[None], item_relations[items].T]).flatten()
        users, items = users.repeat(len(names) + 1), items.repeat(len(names) + 1)
        tails = torch.cat([items, torch.randint_like(items, item_count)])
        true, false = model(users.repeat(2), relations.repeat(2), tails).chunk(2)
        return F.relu(MARGIN - true + false).mean()

    steps = recipe.embedding_steps or int(np.clip(3 * len(rows) / batch, 12, 1500))
    optimizer = torch.optim.Adam(model.parameters(), recipe.embedding_rate, fused=True)
    last_loss = descend(loss, optimizer, steps, "triples", run)
    with torch.no_grad():
        every_level = torch.arange(len(levels), device=run.device).expand(item_count, -1)
        rating_inputs, attribute_inputs = (_encoded(model, each) for each in (every_level, item_relations))
    return TripleInputs(levels, rating_inputs, attribute_inputs.flatten(1), last_loss)


def _encoded(model: Translation, relations: Tensor) -> Tensor:
    """Encode relations [items, R] as [items, R, D].

    They are centred and scaled so that the LSTM's gates start out unsaturated.
    """
    items = torch.arange(len(relations), device=relations.device)
    heads = torch.zeros(*relations.shape, model.hidden_channels, device=relations.device)
    for column, relation in enumerate(relations.unbind(1)):
        heads[:, column] = model.implied_head(relation, items)
    heads -= heads.mean(dim=(0, 1))
    return heads / (heads.square().mean().sqrt() + 1e-6)
