"""ML-KDGATMoco alone: every event is an Interact edge, and the score is an inner product."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kgrec.data.catalogue import ItemMap
from kgrec.data.history import Profile
from kgrec.kernels.arrays import Array, Floats, Ints
from kgrec.kernels.matmul import dots
from kgrec.rules.scored import Scored, best

from .encoder import UserEncoder
from .model import POOL, Influence, Model, Pool, Query
from .network import Person
from .retrieval import Index, retrieve


class Edges(NamedTuple):
    person: Person
    items: Ints

    @property
    def weights(self) -> Floats:
        return np.ones(len(self.items), np.float32)


class KdgatModel(Model[Edges]):
    def __init__(self, encoder: UserEncoder, index: Index, items: ItemMap) -> None:
        self.encoder, self.index, self.items = encoder, index, items

    def taste(self, profile: Profile) -> tuple[Edges, Sequence[Array]] | None:
        items = np.unique(self.items.known(profile).events.items)
        if not len(items):
            return None
        person = self.encoder.person(profile)
        return Edges(person, items), (items, person.facts, np.array([person.start]))

    def pools(self, queries: Sequence[Query[Edges]]) -> list[Pool]:
        vectors = [self.encode(query.taste) for query in queries]
        found = retrieve(self.index, vectors, [query.hidden for query in queries], POOL)
        # Scored again, because FAISS rounds a batch and a single query differently.
        return [
            Pool(best(Scored(rows, dots(self.encoder.item_vectors, rows, vector)), POOL))
            for rows, vector in zip(found, vectors, strict=True)
        ]

    def scores(self, taste: Edges, rows: Ints) -> Scored:
        rows, model_rows = self.items.among(rows)
        return Scored(rows, dots(self.encoder.item_vectors, model_rows, self.encode(taste)))

    def influence(self, query: Query[Edges], rows: Ints) -> Influence:
        taste, targets = query.taste, self.items.to_model(rows)
        amounts = self.encoder.influence(*taste, taste.weights, self.encoder.item_vectors[targets])
        return Influence(self.items.to_catalogue[taste.items], amounts * (targets >= 0)[:, None])

    def encode(self, taste: Edges) -> Floats:
        return self.encoder.encode(*taste, taste.weights)
