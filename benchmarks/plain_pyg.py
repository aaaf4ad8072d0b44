"""ML-KDGATMoco's main loss written the usual PyG way, to time against. It leaves out TransR and MoCo."""

import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import dropout_edge, softmax


class PlainNetwork(MessagePassing):
    def __init__(self, node_count, relation_count, d):
        super().__init__(aggr="add")
        self.nodes, self.relations = nn.Embedding(node_count, d), nn.Embedding(relation_count, d)
        self.transform, self.norm = nn.Linear(d, d), nn.LayerNorm(d)
        self.score = nn.Sequential(nn.Linear(3 * d, 16), nn.LeakyReLU(0.2), nn.Linear(16, 1))
        self.w1, self.w2 = nn.Linear(d, d), nn.Linear(d, d)

    def forward(self, edge_index, edge_type):
        e, r = self.nodes.weight, self.relations.weight
        refined, r = self.norm(e + self.transform(e)), self.norm(r + self.transform(r))
        heard = self.propagate(edge_index, e=e, refined=refined, relation=r.index_select(0, edge_type))
        return F.leaky_relu(self.w1(e + heard)) + F.leaky_relu(self.w2(e * heard))

    def message(self, e_j, refined_i, refined_j, relation, index, size_i):
        scores = self.score(torch.cat([refined_i, refined_j, relation], dim=1))
        return softmax(scores, index, num_nodes=size_i) * e_j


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
