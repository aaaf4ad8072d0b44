"""The trained encoder as plain arrays: what `kgrec.ranking.kdgat` serves, and what a warm start reads."""

import numpy as np
import torch
from torch import Tensor

from kgrec.bundle.format import IndexSpec, Part
from kgrec.bundle.texts import Texts, pack
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Array
from kgrec.schema.recipes.ranking import RankingRecipe
from kgrec.training.engine.plan import Plan
from kgrec.training.graph.collaborative import CollaborativeGraph
from kgrec.training.graph.knowledge import INTERACT, name_of

from .layers import Readout
from .network import Encoder, Reach
from .sampling import Views

USERS_AT_ONCE = 20_000
SAVED = "saved_"
NODE_TABLES = ("kg.node_emb.weight", "item_bias")
RELATION_TABLES = ("kg.rel_emb.weight", "kg.projections")


@torch.no_grad()
def export(encoder: Encoder, graph: CollaborativeGraph, snapshot: Snapshot, recipe: RankingRecipe) -> Part:
    assert not encoder.static, "serving evaluates dynamic attention only"
    reach, knowledge = Reach.of(graph, recipe.layers), graph.knowledge
    nodes = encoder.nodes(reach, Views.whole(reach), encoder.scoring(), None)
    item_vectors = _array(encoder.item_vectors(nodes.items))
    user_vectors = np.empty((graph.user_count, item_vectors.shape[1]), np.float32)
    for users in graph.users(
        np.array_split(np.arange(graph.user_count), graph.user_count // USERS_AT_ONCE + 1)
    ):
        user_vectors[users.rows] = _array(
            encoder.user_vectors(encoder.users(nodes, users, users.edges.weights, None))
        )

    # A user listens to items and to attribute values. Each has one relation, whose part is added now.
    fact_nodes, first = np.unique(knowledge.user_facts[:, 2], return_index=True)
    tails = np.concatenate([np.arange(graph.item_count), fact_nodes])
    relations = np.concatenate([np.full(graph.item_count, INTERACT), knowledge.user_facts[first, 1]])
    # The last start is for a user that training did not know: the mean of the others, or the crowd.
    starts = nodes.values[0][graph.first_user :]
    starts = torch.cat([starts, starts.mean(dim=0, keepdim=True)]) if graph.user_embeddings else starts
    width = nodes.items.shape[1]
    return Part(
        arrays={
            **pack("item_ids", snapshot.item_ids),
            **pack("user_ids", snapshot.user_ids),
            "item_vectors": item_vectors,
            "user_vectors": user_vectors,
            "values": np.stack([_array(values)[tails] for values in nodes.values]),
            "tail_parts": _array(nodes.scoring.tail_part)[tails]
            + _array(nodes.scoring.relation_part)[relations],
            "starts": _array(starts),
            "start_parts": _array(encoder.attention(starts, encoder.kg.rel_emb.weight).head_part),
            "a": _array(nodes.scoring.a),
            "w1": np.stack([_array(layer.get_parameter("w1")) for layer in encoder.layers]),
            "w2": np.stack([_array(layer.get_parameter("w2")) for layer in encoder.layers]),
            **_readout_arrays(encoder.readout, width),
            **_for_warm_start(encoder, graph),
        },
        info={
            "slope": recipe.slope,
            "temperature": encoder.temperature,
            "user_facts": [knowledge.nodes[node][1:] for node in fact_nodes],
            "user_buckets": knowledge.user_scheme.edges,
            "relations": knowledge.relations,
            "recipe": recipe.model_dump(),
        },
        indexes={
            "items": IndexSpec("item_vectors", queries="user_vectors"),
            "similar_items": IndexSpec("item_vectors", cosine_over=width),
            "users": IndexSpec("user_vectors", cosine_over=width),
        },
    )


def _readout_arrays(readout: Readout | None, width: int) -> dict[str, Array]:
    """With its scale moved into the weights. None is a readout that adds nothing."""
    if readout is None:
        shapes = {"w3": (width, 0), "b3": (0,), "w4": (0, width), "b4": (width,)}
        return {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    factors = {"w3": readout.scale, "b3": 1, "w4": 1 / readout.scale, "b4": 1 / readout.scale}
    return {name: _array(readout.get_parameter(name) * factor) for name, factor in factors.items()}


def _for_warm_start(encoder: Encoder, graph: CollaborativeGraph) -> dict[str, Array]:
    """Users' own rows are only in `starts`, so that there is one place to erase them from."""
    weights = {name: _array(tensor) for name, tensor in encoder.state_dict().items()}
    weights[NODE_TABLES[0]] = weights[NODE_TABLES[0]][: graph.first_user]
    return {SAVED + name: array for name, array in weights.items()} | pack(
        "nodes", map(name_of, graph.knowledge.nodes)
    )


def can_start_from(earlier: Part, recipe: RankingRecipe, plan: Plan) -> bool:
    sizes = earlier.arrays["starts"].shape[1], len(earlier.arrays["b3"])
    return earlier.info["recipe"] == recipe.model_dump() and sizes == (plan.dimensions, plan.readout_units)


@torch.no_grad()
def start_from(earlier: Part, encoder: Encoder, graph: CollaborativeGraph, snapshot: Snapshot) -> None:
    """Copy an earlier version's weights. Nodes and relations are matched by name; new ones start small."""
    weights = {name: _array(tensor) for name, tensor in encoder.state_dict().items()}
    embeddings, starts = weights[NODE_TABLES[0]], earlier.arrays["starts"]
    embeddings *= 0.1
    embeddings[graph.first_user :] = starts[-1]
    weights["item_bias"][:] = np.median(earlier.arrays[SAVED + "item_bias"])
    if graph.user_embeddings:
        _copy_rows(
            starts, list(Texts(earlier.arrays, "user_ids")), embeddings[graph.first_user :], snapshot.user_ids
        )
    nodes = list(Texts(earlier.arrays, "nodes")), list(map(name_of, graph.knowledge.nodes))
    then, now = (
        [*names, *(f"inverse {n}" for n in names)]
        for names in (earlier.info["relations"], graph.knowledge.relations)
    )
    for name, weight in weights.items():
        old = earlier.arrays[SAVED + name]
        if name in NODE_TABLES:
            _copy_rows(old, nodes[0], weight, nodes[1])
        elif name in RELATION_TABLES:
            _copy_rows(old, then, weight, now)
        else:
            weight[:] = old
    encoder.load_state_dict({name: torch.from_numpy(weight) for name, weight in weights.items()})


def _copy_rows(source: Array, source_names: list[str], target: Array, target_names: list[str]) -> None:
    rows = dict(zip(source_names, range(len(source)), strict=False))
    found = np.array([rows.get(name, -1) for name in target_names[: len(target)]], np.int64)
    target[np.flatnonzero(found >= 0)] = source[found[found >= 0]]


def _array(tensor: Tensor) -> Array:
    return tensor.detach().cpu().numpy().copy()
