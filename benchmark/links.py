"""Link prediction, with as many negative pairs as edges."""
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from benchmark.cases import Case
from benchmark.systems import DGL
from benchmark.tasks import Graph, Steps


def _sampler(system: Any, edges: Tensor, nodes: int) -> Callable:
    if isinstance(system, DGL):
        graph = system.graph('', edges, nodes)
        draw = system.dgl.sampling.global_uniform_negative_sampling
        return lambda: draw(graph, edges.size(1))
    return lambda: system.pyg.utils.negative_sampling(edges, nodes)


def _decoder(system: Any, nodes: int) -> Callable:
    if isinstance(system, DGL):
        return lambda z, pairs: system.dgl.ops.u_dot_v(
            system.graph('', pairs, nodes), z, z).view(-1)
    decoder = system.pyg.nn.InnerProductDecoder()
    return lambda z, pairs: decoder(z, pairs, sigmoid=False)


def negatives(system: Any, case: Case, data: Graph) -> Steps:
    sample = _sampler(system, data['edge_index'], len(data['x']))
    while True:
        yield sample


def training_step(system: Any, case: Case, data: Graph) -> Steps:
    edges, nodes, size = data['edge_index'], len(data['x']), case.channels
    first, second = (system.layer('GCNConv', size, size) for _ in range(2))
    optimizer = torch.optim.Adam([*first.parameters(), *second.parameters()])
    x, graph = torch.randn(nodes, size), system.graph('GCNConv', edges, nodes)
    sample, decode = _sampler(system, edges, nodes), _decoder(system, nodes)

    def step() -> None:
        optimizer.zero_grad()
        z = system.call(second, system.call(first, x, graph).relu(), graph)
        loss = F.softplus(-decode(z, edges)).mean()
        (loss + F.softplus(decode(z, sample())).mean()).backward()
        optimizer.step()

    while True:
        yield step
