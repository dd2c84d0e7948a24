"""Passes over a data set of small graphs, with the loading timed."""
from collections.abc import Iterable
from typing import Any

import torch

from benchmark.cases import Case
from benchmark.systems import DGL, SeededPyG
from benchmark.tasks import Graph, Model, Steps, learn, split_graphs


def _loader(system: Any, case: Case, data: Graph,
            transform: Any = None) -> Iterable:
    graphs = zip(*split_graphs(data), data['y'], strict=True)
    if isinstance(system, DGL):
        pairs = []
        for x, edges, y in graphs:
            pairs.append((system.graph('', edges, len(x)), y))
            pairs[-1][0].ndata['x'] = x
        return system.dgl.dataloading.GraphDataLoader(
            pairs, batch_size=case.batch_size, shuffle=True)

    pyg = system.pyg
    dataset = pyg.data.InMemoryDataset(transform=transform)
    dataset.data, dataset.slices = dataset.collate([
        pyg.data.Data(x=x, edge_index=edges, y=y.view(1))
        for x, edges, y in graphs
    ])
    if isinstance(system, SeededPyG):
        from pyg_stable import SeededLoader
        return SeededLoader(dataset, case.batch_size, shuffle=True)
    return pyg.loader.DataLoader(dataset, case.batch_size, shuffle=True)


def plain_pass(system: Any, case: Case, data: Graph,
               transform: Any = None) -> Steps:
    loader = _loader(system, case, data, transform)

    def step() -> None:
        for _ in loader:
            pass

    while True:
        yield step


def transformed_pass(system: Any, case: Case, data: Graph) -> Steps:
    return plain_pass(system, case, data,
                      system.pyg.transforms.NormalizeFeatures())


def whole_epoch(system: Any, case: Case, data: Graph) -> Steps:
    loader = _loader(system, case, data)
    model = Model(system, 'GINConv', data, depth=3)
    optimizer = torch.optim.Adam(model.parameters())

    def epoch() -> None:
        for item in loader:
            if isinstance(system, DGL):
                graph, y = item
                x = graph.ndata['x']
                batch = torch.repeat_interleave(graph.batch_num_nodes())
            else:
                x, graph, batch, y = (item.x, item.edge_index, item.batch,
                                      item.y)
            pooled = system.pool(model(x, graph), batch, len(y))
            learn(optimizer, model.head(pooled), y)

    while True:
        yield epoch
