"""Each rating as triples from user to item: one by its value, and one by each attribute. Embeds them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from kgrec.data.facts import FactScheme
from kgrec.data.history import Log
from kgrec.errors import InvalidInput
from kgrec.kernels.arrays import Floats, Ints
from kgrec.rating.sequence import nearest_levels
from kgrec.schema.recipes.ratings import RatingRecipe
from kgrec.training.engine.run import Run

from .data import RatingData
from .descent import descend
from .translations import TRANSLATIONS, Translation

PUBLISHED_ATTRIBUTES = (("genres", "genre"), ("director", "directors"))
MOST_LEVELS = 11
BATCH = 2048
MARGIN = 1.0


class Encoded(NamedTuple):
    """The LSTM's inputs. A rating's triples are rating_inputs[item, level] ‖ attribute_inputs[item]."""

    levels: Floats  # the rating values that are relations, in standard units
    rating_inputs: Tensor  # [items, levels, D]
    attribute_inputs: Tensor  # [items, attributes × D]
    loss: float


def chosen_attributes(catalogue: Sequence[dict[str, Any]], asked: Sequence[str] | None) -> list[str]:
    """Genres and director where they exist; in their place, the attributes that most items have."""
    counts = Counter(name for attributes in catalogue for name in attributes)
    if asked is not None:
        if missing := [name for name in asked if name not in counts]:
            raise InvalidInput(f"ratings.attributes: no item has the attribute {missing[0]!r}.")
        return list(asked)
    published = [name for names in PUBLISHED_ATTRIBUTES for name in counts if name.casefold() in names]
    return list(dict.fromkeys([*published, *(name for name, _ in counts.most_common())]))[:2]


def attribute_relations(catalogue: Sequence[dict[str, Any]], names: Sequence[str]) -> Ints:
    """[items, attributes], numbered from 0. An item's whole set of values is one relation."""
    scheme = FactScheme.fit(catalogue)
    codes: dict[tuple[str, frozenset[object]], int] = {}
    relations = [
        codes.setdefault((name, frozenset(scheme.facts({name: attributes.get(name)}))), len(codes))
        for attributes in catalogue
        for name in names
    ]
    return np.array(relations, np.int64).reshape(len(catalogue), len(names))


def rating_levels(ratings: Floats) -> Floats:
    """The distinct values, or evenly spaced ones for a finer scale."""
    distinct = np.unique(ratings)
    if len(distinct) <= MOST_LEVELS:
        return distinct
    return np.linspace(distinct[0], distinct[-1], MOST_LEVELS, dtype=np.float32)


def embed(data: RatingData, log: Log, names: Sequence[str], recipe: RatingRecipe, run: Run) -> Encoded:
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
    return Encoded(levels, rating_inputs, attribute_inputs.flatten(1), last_loss)


def _encoded(model: Translation, relations: Tensor) -> Tensor:
    """[items, R] -> [items, R, D], centred and scaled so that the LSTM's gates start out unsaturated."""
    items = torch.arange(len(relations), device=relations.device)
    heads = torch.zeros(*relations.shape, model.hidden_channels, device=relations.device)
    for column, relation in enumerate(relations.unbind(1)):
        heads[:, column] = model.implied_head(relation, items)
    heads -= heads.mean(dim=(0, 1))
    return heads / (heads.square().mean().sqrt() + 1e-6)
