"""One training step's loss: L_main + λ₂ L_KG + λ₃ L_CL (18). The optimiser adds λ₄‖Θ‖²."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from kgrec.schema.recipes.ranking import RankingRecipe
from kgrec.training.engine.plan import Plan
from kgrec.training.graph.attention import Scoring
from kgrec.training.graph.collaborative import CollaborativeGraph, Users

from .losses import SumOfExponentials, bpr_loss, softmax_loss
from .moco import MomentumContrast, in_batch_contrast
from .network import Encoder, Reach
from .pairs import PairSampler
from .sampling import NegativeSampler, TripleSampler, Views, below, some_of

KG_BATCH = 4096


class Batch(NamedTuple):
    users: Users
    rows: Tensor  # [B] `users.rows`, on the device


class Material(nn.Module):
    """One set of events, made ready for sampling. The refit swaps it for another."""

    def __init__(self, graph: CollaborativeGraph, recipe: RankingRecipe, plan: Plan, shares: int) -> None:
        super().__init__()
        self.reach = Reach.of(graph, recipe.layers)
        self.views = Views(recipe, graph.relation_count, graph.device)
        active = np.unique(graph.interactions[:, 0])
        count = (
            1
            if recipe.objective == "bpr"
            else min(math.ceil(len(active) / plan.batch_size) * shares, len(active))
        )
        groups = np.array_split(np.random.default_rng(0).permutation(active), count)
        self.batches = [
            Batch(users, torch.from_numpy(users.rows).to(graph.device)) for users in graph.users(groups)
        ]
        users_per_item = np.bincount(graph.interactions[:, 2], minlength=graph.item_count)
        self.negatives = NegativeSampler(users_per_item, recipe.negatives)
        triples = graph.triples_with_users()[0] if graph.user_embeddings else graph.knowledge.triples
        self.triples = TripleSampler(triples, graph.node_count, KG_BATCH) if len(triples) else None
        self.turns_per_epoch = count
        if recipe.objective == "bpr":
            self.pairs = PairSampler(
                self.batches[0].users, graph.item_count, math.ceil(plan.batch_size / shares)
            )
            self.turns_per_epoch = math.ceil(len(graph.interactions) / self.pairs.count)
        self.to(graph.device)


class Objective(nn.Module):
    def __init__(self, encoder: Encoder, recipe: RankingRecipe, plan: Plan) -> None:
        super().__init__()
        self.encoder, self.recipe, self.plan = encoder, recipe, plan
        self.contrast = (
            MomentumContrast(encoder, recipe.queue_length, plan.momentum, recipe.contrast_temperature)
            if recipe.moco
            else None
        )

    def forward(self, material: Material, auxiliary: bool, turn: int, noise: torch.Generator) -> Tensor:
        recipe, batch = self.recipe, material.batches[turn % len(material.batches)]
        if turn % material.turns_per_epoch == 0:
            for encoder in self.modules():
                if isinstance(encoder, Encoder) and encoder.static:
                    encoder.static.refresh(encoder.kg)
        scoring = self.encoder.scoring()
        query_view = None
        if recipe.objective == "softmax":
            loss, query_view = self._hide_and_predict(material, batch.users, scoring, noise)
        else:
            loss = self._bpr(material, batch.users, scoring, noise)
        if auxiliary and recipe.kg_weight and material.triples:
            kg_loss = self.encoder.kg.ranking_loss(*material.triples.draw(noise))
            loss = loss + recipe.auxiliary_every * recipe.kg_weight * kg_loss
        if auxiliary and recipe.contrast_weight:
            query_view = query_view or _in_a_view(self.encoder, material, batch.users, scoring, noise)
            contrast_loss = self._contrast(material, batch, scoring, query_view, noise)
            loss = loss + recipe.auxiliary_every * recipe.contrast_weight * contrast_loss
        return loss

    def _hide_and_predict(
        self, material: Material, users: Users, scoring: Scoring, noise: torch.Generator
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """Hide some interactions, and predict them from the rest. That view is also MoCo's query view."""
        encoder, edges, every = self.encoder, users.edges, users.interactions
        hidden = every[some_of(len(every), math.ceil(len(every) * self.recipe.interaction_dropout), noise)]
        weights = material.views.thinned(edges, noise).index_fill_(0, every, 1).index_fill_(0, hidden, 0)
        nodes = encoder.nodes(material.reach, material.views.draw(material.reach, noise), scoring, noise)
        encoded = encoder.users(nodes, users, weights, noise)
        queries = encoder.user_vectors(encoded) / self.plan.temperature
        items = encoder.item_vectors(nodes.items)

        # Dividing a sampled item's term by its chance keeps the sum unbiased (log-Q correction).
        sampled, log_chance = material.negatives.draw(noise)
        candidates = items.index_select(0, sampled)
        candidates[:, -1] -= self.plan.temperature * log_chance
        column = torch.full((len(items),), -1, device=items.device)
        column[sampled] = torch.arange(len(sampled), device=items.device)
        seen = column[edges.tails[every]]
        left_out = torch.where(
            seen >= 0, edges.heads[every] * len(sampled) + seen, len(queries) * len(sampled)
        )
        others = SumOfExponentials.apply(queries, candidates, left_out)

        owners = edges.heads[hidden]
        logits = torch.linalg.vecdot(
            queries.index_select(0, owners), items.index_select(0, edges.tails[hidden])
        )
        # Halfway between counting every event alike and every user alike.
        pair_weights = edges.offsets.diff()[owners].float().rsqrt()
        return softmax_loss(others, logits, owners, pair_weights), (encoded, nodes.items)

    def _bpr(self, material: Material, users: Users, scoring: Scoring, noise: torch.Generator) -> Tensor:
        nodes = self.encoder.nodes(material.reach, Views.whole(material.reach), scoring, noise)
        encoded = self.encoder.users(nodes, users, users.edges.weights, noise)
        return bpr_loss(encoded, nodes.items, material.pairs.draw(noise))

    def _contrast(
        self,
        material: Material,
        batch: Batch,
        scoring: Scoring,
        query_view: tuple[Tensor, Tensor],
        noise: torch.Generator,
    ) -> Tensor:
        users = batch.users
        if self.contrast:
            self.contrast.follow(self.encoder)
            key_encoder = self.contrast.key_encoder
            with torch.no_grad():
                key_view = _in_a_view(key_encoder, material, users, key_encoder.scoring(), noise)
        else:
            key_view = _in_a_view(self.encoder, material, users, scoring, noise)
        pairs = users.interactions[below(len(users.interactions), (self.recipe.contrast_batch,), noise)]
        owners, items = users.edges.heads[pairs], users.edges.tails[pairs]
        queries, keys = (
            (u.index_select(0, owners), i.index_select(0, items)) for u, i in (query_view, key_view)
        )
        if self.contrast:
            return self.contrast(self.encoder, queries, keys, batch.rows[owners], items)
        return in_batch_contrast(self.encoder, queries, keys, owners, items, self.recipe.contrast_temperature)


def _in_a_view(
    encoder: Encoder, material: Material, users: Users, scoring: Scoring, noise: torch.Generator
) -> tuple[Tensor, Tensor]:
    """e* of the users and of every item, in a new view."""
    nodes = encoder.nodes(material.reach, material.views.draw(material.reach, noise), scoring, noise)
    return encoder.users(nodes, users, material.views.thinned(users.edges, noise), noise), nodes.items
