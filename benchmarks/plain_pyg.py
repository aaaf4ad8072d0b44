"""ML-KDGATMoco's main loss written the usual PyG way, to time against. It leaves out TransR and MoCo."""

import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric.utils import dropout_edge, scatter, softmax


class PlainNetwork(nn.Module):
    """It gathers and scatters as PyG's MessagePassing would, which PyG 2.8 cannot build on Python 3.15."""

    def __init__(self, node_count, relation_count, d):
        super().__init__()
        self.nodes, self.relations = nn.Embedding(node_count, d), nn.Embedding(relation_count, d)
        self.transform, self.norm = nn.Linear(d, d), nn.LayerNorm(d)
        self.score = nn.Sequential(nn.Linear(3 * d, 16), nn.LeakyReLU(0.2), nn.Linear(16, 1))
        self.w1, self.w2 = nn.Linear(d, d), nn.Linear(d, d)

    def forward(self, edge_index, edge_type):
        e, r = self.nodes.weight, self.relations.weight
        refined, r = self.norm(e + self.transform(e)), self.norm(r + self.transform(r))
        tails, heads = edge_index
        ends = refined.index_select(0, heads), refined.index_select(0, tails), r.index_select(0, edge_type)
        shares = softmax(self.score(torch.cat(ends, dim=1)), heads, num_nodes=len(e))
        e_n = scatter(shares * e.index_select(0, tails), heads, dim_size=len(e))
        return F.leaky_relu(self.w1(e + e_n)) + F.leaky_relu(self.w2(e * e_n))


def plain_step(graph, plan, objective):
    """A function that does one update on as many users, or interactions, as kgrec's step does."""
    edges, device, items = graph.edges(graph.node_count), graph.device, graph.item_count
    edge_index = torch.stack([edges.tails, edges.heads])
    pairs = torch.from_numpy(graph.interactions[:, ::2].copy()).long().to(device)
    network = PlainNetwork(graph.node_count, graph.relation_count, plan.dimensions).to(device)
    optimizer = torch.optim.Adam(network.parameters())

    def step(_):
        users, liked = pairs[torch.randint(len(pairs), (plan.batch_size,), device=device)].T
        kept_edges, kept = dropout_edge(edge_index, 0.3 if objective == "softmax" else 0)
        out = network(kept_edges, edges.relations[kept])
        queries = out[graph.first_user + users]
        if objective == "softmax":
            loss = F.cross_entropy(
                F.normalize(queries) @ F.normalize(out[:items]).T / plan.temperature, liked
            )
        else:
            loss = -F.logsigmoid(
                (queries * (out[liked] - out[torch.randint_like(liked, items)])).sum(dim=1)
            ).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return step
