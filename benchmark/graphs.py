"""Writes the graphs as plain arrays, which DGL's environment can read too."""
import contextlib
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from benchmark.cases import ONE_BATCH
from pyg_stable.demo.datafiles import CHECKSUMS, copy_verified
from torch_geometric.data import Batch, Data
from torch_geometric.datasets import (
    HeterophilousGraphDataset,
    Planetoid,
    TUDataset,
)
from torch_geometric.utils import to_undirected

SQUIRREL = 'Wikipedia/squirrel.npz'


def write_graphs(data: Path | None, folder: Path) -> None:
    torch.manual_seed(0)
    with contextlib.redirect_stderr(io.StringIO()):  # PyG's 'Processing...'
        graphs = dict(_generated() if data is None else _real(data, folder))
    graphs['Sparse'] = _skewed(40_000, 600_000, 1)
    graphs[ONE_BATCH] = _typical_batch(graphs['PROTEINS'], 32)
    graphs['Hub'] = Data(
        x=torch.ones(10_001, 1),
        edge_index=to_undirected(torch.tensor([[0] * 10_000,
                                               range(1, 10_001)])))
    graphs['Equal'] = Batch.from_data_list([_skewed(40, 160, 1)] * 256)
    squirrel = graphs['Squirrel']
    graphs['Squirrel x10'] = Batch.from_data_list(
        [Data(x=squirrel.x[:, :1], edge_index=squirrel.edge_index)] * 10)

    for name, graph in graphs.items():
        if name not in ('MUTAG', 'PROTEINS', 'Equal', ONE_BATCH):  # Unsorted.
            shuffle = torch.randperm(graph.num_edges)
            graph.edge_index = graph.edge_index[:, shuffle].contiguous()
        keys = {'x', 'y', 'edge_index', 'ptr'} & set(graph.keys())
        np.savez(folder / f'{name}.npz', **{key: graph[key] for key in keys})


def _real(source: Path, folder: Path) -> Iterator[tuple[str, Data]]:
    data = folder / 'data'  # A copy, since PyG writes beside the files.
    copy_verified(source, data, {**CHECKSUMS, SQUIRREL: 'd436e3b42c05'})
    yield 'Cora', Planetoid(str(data / 'Planetoid'), 'Cora')[0]
    yield 'Tolokers', HeterophilousGraphDataset(str(data / 'Heterophilous'),
                                                'Tolokers')[0]
    for name in ('MUTAG', 'PROTEINS'):
        yield name, Batch.from_data_list(TUDataset(str(data / 'TU'), name))
    arrays = np.load(data / SQUIRREL)
    yield 'Squirrel', Data(
        x=torch.tensor(arrays['node_features']),
        y=torch.tensor(arrays['node_labels']),
        edge_index=to_undirected(torch.tensor(arrays['edges']).t()))


def _generated() -> Iterator[tuple[str, Data]]:
    """Stand-ins with about the sizes of the real sets."""
    yield 'Cora', _skewed(2708, 10_556, 1433)
    yield 'Squirrel', _skewed(5201, 396_706, 2089)
    yield 'Tolokers', _skewed(11_758, 1_038_000, 10)
    for name, count, median, spread, degree in (('MUTAG', 188, 17, 0.25, 2),
                                                ('PROTEINS', 1113, 26, 0.9,
                                                 4)):
        sizes = (median * (spread * torch.randn(count)).exp()).clamp(4, 620)
        graphs = [_skewed(int(n), int(n) * degree, 3) for n in sizes]
        for graph in graphs:
            graph.y = graph.y[:1]
        yield name, Batch.from_data_list(graphs)


def _typical_batch(graphs: Batch, size: int) -> Batch:
    """Takes graphs of all sizes, at equal steps from the least to the most."""
    by_size = graphs.ptr.diff().argsort(stable=True)
    places = (2 * torch.arange(size) + 1) * len(by_size) // (2 * size)
    return Batch.from_data_list(graphs.index_select(by_size[places]))


def _skewed(nodes: int, edges: int, features: int) -> Data:
    ends = (torch.rand(2, edges // 2)**torch.tensor([[1], [2]]) * nodes).long()
    return Data(x=torch.rand(nodes, features), y=torch.randint(2, (nodes, )),
                edge_index=to_undirected(ends, num_nodes=nodes))
