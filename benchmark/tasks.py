"""Each task sets itself up, then yields the steps that are timed."""
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn import Linear, Module, ModuleList

from benchmark.cases import Case
from benchmark.systems import System

Graph = dict[str, Tensor]
Steps = Iterator[Callable[[], None]]

CHANNELS = 128
HIDDEN = 64


def _layer_step(system: System, case: Case, data: Graph,
                half: torch.dtype | None = None) -> Callable:
    module = system.layer(case.model, CHANNELS, CHANNELS).to(case.device)
    x = torch.randn(len(data['x']), CHANNELS, device=case.device, dtype=half)
    grad = torch.randn_like(x)

    def step(graph: Any) -> None:
        with torch.autocast(case.device, half, enabled=half is not None):
            out = system.call(module, x.detach().requires_grad_(), graph)
        out.backward(grad.to(out.dtype))

    return step


def layer(system: System, case: Case, data: Graph,
          half: torch.dtype | None = None) -> Steps:
    step = _layer_step(system, case, data, half)
    graph = system.graph(case.model, data['edge_index'], len(data['x']))
    while True:
        yield partial(step, graph)


layer_in_float16 = partial(layer, half=torch.float16)


def _step_on_edges(system: System, case: Case, data: Graph) -> Callable:
    step, size = _layer_step(system, case, data), len(data['x'])
    return lambda edges: step(system.graph(case.model, edges, size))


def layer_on_new_edges(system: System, case: Case, data: Graph) -> Steps:
    step = _step_on_edges(system, case, data)
    while True:
        labels = torch.randperm(len(data['x']), device=case.device)
        yield partial(step, labels[data['edge_index']])


def layer_on_one_batch(system: System, case: Case, data: Graph) -> Steps:
    """The graphs come in a new order, so the edges are new at equal size."""
    step = _step_on_edges(system, case, data)
    while True:
        batch, = shuffled_batches(data, len(data['y']))
        yield partial(step, batch[1])


class Model(Module):
    def __init__(self, system: System, name: str, data: Graph,
                 depth: int) -> None:
        super().__init__()
        self.system = system
        self.embed = Linear(data['x'].size(1), HIDDEN)
        self.layers = ModuleList(
            system.layer(name, HIDDEN, HIDDEN) for _ in range(depth))
        self.head = Linear(HIDDEN, int(data['y'].max()) + 1)

    def forward(self, x: Tensor, graph: Any) -> Tensor:
        x = self.embed(x)
        for module in self.layers:
            x = self.system.call(module, x, graph).relu()
        return x


def learn(optimizer: Any, logits: Tensor, y: Tensor) -> None:
    optimizer.zero_grad()
    F.cross_entropy(logits, y).backward()
    optimizer.step()


def node_epoch(system: System, case: Case, data: Graph) -> Steps:
    model = Model(system, case.model, data, depth=2).to(case.device)
    optimizer = torch.optim.Adam(model.parameters())
    graph = system.graph(case.model, data['edge_index'], len(data['x']))
    while True:
        yield lambda: learn(optimizer, model.head(model(data['x'], graph)),
                            data['y'])


def graph_epoch(system: System, case: Case, data: Graph) -> Steps:
    model = Model(system, case.model, data, depth=3).to(case.device)
    optimizer = torch.optim.Adam(model.parameters())

    def epoch(batches: list[tuple[Tensor, ...]]) -> None:
        for x, edge_index, batch, y in batches:
            x = model(x, system.graph(case.model, edge_index, len(x)))
            learn(optimizer, model.head(system.pool(x, batch, len(y))), y)

    while True:
        yield partial(epoch, list(shuffled_batches(data, case.batch_size)))


def _set_module(name: str, channels: int) -> Module:
    from torch_geometric import nn

    if name == 'GPSConv':
        return nn.GPSConv(channels, nn.GCNConv(channels, channels), heads=4)
    if name == 'GraphMultisetTransformer':
        return nn.GraphMultisetTransformer(channels, k=10, heads=4)
    if name == 'SetTransformer':
        return nn.SetTransformerAggregation(channels)
    return nn.LSTMAggregation(channels, channels)


def neighbour_sets(system: System, case: Case, data: Graph) -> Steps:
    from torch_geometric.nn import SAGEConv

    aggr = _set_module(case.model, case.channels)
    conv = SAGEConv(case.channels, case.channels, aggr).to(case.device)
    x = torch.randn(len(data['x']), case.channels, device=case.device)
    edges = data['edge_index'][:,
                               data['edge_index'][1].argsort()]  # For stock.
    while True:
        yield lambda: conv(x.detach().requires_grad_(), edges).sum().backward()


def graph_sets(system: System, case: Case, data: Graph) -> Steps:
    module = _set_module(case.model, HIDDEN).to(case.device)
    data['x'] = torch.randn(len(data['x']), HIDDEN, device=case.device)

    def epoch(batches: list[tuple[Tensor, ...]]) -> None:
        for x, edge_index, batch, _ in batches:
            edges = [edge_index] * (case.model == 'GPSConv')
            module(x.requires_grad_(), *edges, batch).sum().backward()

    while True:
        yield partial(epoch, list(shuffled_batches(data, case.batch_size)))


def split_graphs(data: Graph) -> tuple[tuple[Tensor, ...], ...]:
    """Returns the features of each graph, and the edges of each."""
    ptr, edges = data['ptr'], data['edge_index']
    owner = torch.bucketize(edges[0], ptr, right=True) - 1
    edges_of = (edges - ptr[owner]).split(owner.bincount().tolist(), dim=1)
    return data['x'].split(ptr.diff().tolist()), edges_of


def shuffled_batches(data: Graph, size: int) -> Iterator[tuple[Tensor, ...]]:
    """Collates outside the timing, which would dilute the layers' share."""
    ptr, (x_of, edges_of) = data['ptr'], split_graphs(data)
    for ids in torch.randperm(len(x_of), device=ptr.device).split(size):
        counts, members = ptr.diff()[ids], ids.tolist()
        starts = counts.cumsum(0) - counts
        shifted = [edges_of[i] + starts[k] for k, i in enumerate(members)]
        yield (torch.cat([x_of[i] for i in members]), torch.cat(shifted, 1),
               torch.repeat_interleave(counts), data['y'][ids])
