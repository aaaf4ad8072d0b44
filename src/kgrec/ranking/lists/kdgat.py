"""ML-KDGATMoco alone: every event is an Interact edge, and the score is an inner product."""

from collections.abc import Sequence

import numpy as np

from kgrec.data.catalogue import ItemMap
from kgrec.kernels.arrays import Floats, Ints, Ragged
from kgrec.kernels.matmul import dots
from kgrec.ranking.kdgat.encoder import UserEncoder
from kgrec.ranking.kdgat.network import UserNode
from kgrec.ranking.kdgat.retrieval import Index, retrieve
from kgrec.ranking.requests import Request
from kgrec.rules.scored import Scored, best

from .model import POOL, Influence, Model, Pool, Query


class KdgatModel(Model):
    def __init__(self, encoder: UserEncoder, index: Index, items: ItemMap) -> None:
        self.encoder, self.index, self.items = encoder, index, items

    def pools(self, queries: Sequence[Query]) -> list[Pool]:
        vectors, pools = np.array([self.encode(query.request) for query in queries]), []
        hidden = Ragged.of_arrays([query.request.hidden for query in queries])
        for found, vector in zip(retrieve(self.index, vectors, hidden, POOL), vectors, strict=True):
            # Scored again, because FAISS rounds a batch and a single query differently.
            rows = found.compress(found >= 0)
            pools.append(Pool(best(Scored(rows, dots(self.encoder.item_vectors, rows, vector)), POOL)))
        return pools

    def scores(self, query: Query, rows: Ints) -> Scored:
        rows, model_rows = self.items.among(rows)
        return Scored(rows, dots(self.encoder.item_vectors, model_rows, self.encode(query.request)))

    def influence(self, query: Query, rows: Ints) -> Influence:
        (node, items, weights), targets = self._edges(query.request), self.items.to_model(rows)
        amounts = self.encoder.influence(node, items, weights, self.encoder.item_vectors[targets])
        return Influence(self.items.to_catalogue[items], amounts * (targets >= 0)[:, None])

    def encode(self, request: Request) -> Floats:
        return self.encoder.encode(*self._edges(request))

    def _edges(self, request: Request) -> tuple[UserNode, Ints, Floats]:
        items = np.unique(request.events.items)
        return self.encoder.node(request.user_id, request.attributes), items, np.ones(len(items), np.float32)
