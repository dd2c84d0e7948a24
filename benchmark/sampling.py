"""Epochs of the sampling loaders. Each task returns the step that is timed."""
import itertools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from benchmark.cases import Case

NODES, EDGES, LINKS = 37_700, 578_000, 10_240
FAN_OUTS, BATCH_SIZE, FEATURES = [15, 10, 5], 1024, 16


def skewed_edges(sources: int, targets: int, count: int) -> Tensor:
    """Half of the edges start at a few hubs, and the other half end there."""
    ends = torch.rand(2, count)
    ends[0, :count // 2].square_()
    ends[1, count // 2:].square_()
    return (ends * torch.tensor([[sources], [targets]])).long()


def _graph(kind: str, scale: int = 1) -> tuple[Any, dict[str, Any]]:
    from torch_geometric.data import Data, HeteroData

    nodes, edges = NODES * scale, EDGES * scale
    if kind == 'heterogeneous':
        data = HeteroData()
        for name in 'ab':
            data[name].x = torch.randn(nodes // 2, FEATURES)
        for source, target in ('aa', 'ab', 'ba'):
            data[source, 'to', target].edge_index = skewed_edges(
                nodes // 2, nodes // 2, edges // 3)
        return data, {}

    data = Data(x=torch.randn(nodes, FEATURES),
                edge_index=skewed_edges(nodes, nodes, edges))
    if kind == 'temporal':
        data.time = torch.randint(1000, (nodes, ))
        return data, dict(time_attr='time')
    if kind == 'weighted':
        data.weight = torch.rand(edges)
        return data, dict(weight_attr='weight')
    return data, {}


def _passes(loader: Any, batches: int | None = None) -> Callable:
    return lambda: sum(1 for _ in itertools.islice(loader, batches))


def node_epoch(case: Case, system: str) -> Callable:
    from torch_geometric.loader import NeighborLoader

    data, options = _graph(case.graph)
    if case.graph == 'heterogeneous':
        options['input_nodes'] = 'a'
    return _passes(
        NeighborLoader(data, FAN_OUTS, batch_size=BATCH_SIZE, shuffle=True,
                       **options))


def link_epoch(case: Case, system: str) -> Callable:
    from torch_geometric.loader import LinkNeighborLoader

    data, options = _graph(case.graph)
    kind, links = ('a', 'to', 'b'), None
    if case.graph == 'heterogeneous':
        links = kind, data[kind].edge_index[:, :LINKS]
    if case.graph == 'temporal':
        options['edge_label_time'] = torch.randint(1000, (LINKS, ))
    return _passes(
        LinkNeighborLoader(data, FAN_OUTS, links or data.edge_index[:, :LINKS],
                           neg_sampling='binary', batch_size=BATCH_SIZE,
                           shuffle=True, **options))


def few_batches(case: Case, system: str) -> Callable:
    """The batches are small beside the graph, so their size stays the same."""
    from torch_geometric.loader import NeighborLoader

    data, _ = _graph('plain', int(case.graph.removeprefix('x')))
    seeds = torch.randint(data.num_nodes, (50 * 128, ))
    return _passes(NeighborLoader(data, [10, 5], seeds, batch_size=128))
